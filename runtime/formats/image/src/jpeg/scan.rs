//! Passes the blocks of each scan, and keeps track of what the scans have supplied.

use super::bits::{Bits, Code};
use super::{
    Checked, FIRST_RESTART, GARBLED, MALFORMED, MISSING, Tables, next_marker, nibbles, until_marker,
};

const BLOCK_SIDE: usize = 8;
const COEFFICIENTS: usize = 64;
/// With no size, this run stands for 16 zeros, and a shorter one ends the block.
const LONGEST_RUN: usize = 15;

pub struct Frame {
    is_progressive: bool,
    size: (usize, usize),
    components: Vec<Component>,
}

struct Component {
    id: u8,
    /// Its blocks across and down in one unit of an interleaved scan.
    sampling: (usize, usize),
    /// For each coefficient that a scan has held, how many of its low bits are still to come.
    awaited: [Option<usize>; COEFFICIENTS],
    /// For each block of a progressive frame, the coefficients that are not 0 so far.
    nonzero: Vec<u64>,
}

/// The coefficients that a scan holds, and how far it has got.
struct Band {
    first: usize,
    last: usize,
    is_progressive: bool,
    is_refinement: bool,
    /// How many more blocks have no new coefficient.
    ended: usize,
}

impl Frame {
    pub fn parse(header: &[u8], is_progressive: bool) -> Checked<Frame> {
        let [_, h1, h0, w1, w0, 1..=4, ref rest @ ..] = *header else { return Err(MALFORMED) };
        let component = |&[id, sampling, _]: &[u8; 3]| {
            let sampling @ (1..=4, 1..=4) = nibbles(sampling) else { return Err(MALFORMED) };
            Ok(Component { id, sampling, awaited: [None; COEFFICIENTS], nonzero: Vec::new() })
        };
        let components = rest.as_chunks().0.iter().map(component).collect::<Checked<_>>()?;
        let length = |bytes| usize::from(u16::from_be_bytes(bytes));
        Ok(Frame { is_progressive, size: (length([w1, w0]), length([h1, h0])), components })
    }

    pub fn is_complete(&self) -> bool {
        self.components.iter().all(|component| component.awaited == [Some(0); COEFFICIENTS])
    }

    /// The blocks of a component with this sampling. At 1 x 1, the units of an interleaved scan.
    fn blocks(&self, (across, down): (usize, usize)) -> usize {
        let samplings = self.components.iter().map(|component| component.sampling);
        let most = samplings.fold((1, 1), |most, it| (it.0.max(most.0), it.1.max(most.1)));
        (self.size.0 * across).div_ceil(most.0 * BLOCK_SIDE)
            * (self.size.1 * down).div_ceil(most.1 * BLOCK_SIDE)
    }

    /// Takes a scan's data from `rest`. With an `interval`, a marker follows so many units.
    pub fn pass_scan(
        &mut self,
        header: &[u8],
        tables: &Tables,
        interval: usize,
        rest: &mut &[u8],
    ) -> Checked<()> {
        let [_, ref members @ .., first, last, approximation] = *header else {
            return Err(MALFORMED);
        };
        let (members, is_progressive) = (members.as_chunks::<2>().0, self.is_progressive);
        let (first, last, (before, after)) = match is_progressive {
            true => (first.into(), last.into(), nibbles(approximation)),
            false => (0, COEFFICIENTS - 1, (0, 0)),
        };
        if members.is_empty() || first > last || last >= COEFFICIENTS {
            return Err(MALFORMED);
        }
        let (mut unit, mut units, mut nonzero) = (Vec::new(), self.blocks((1, 1)), None);
        for &[id, slots] in members {
            let position = self.components.iter().position(|it| it.id == id).ok_or(MALFORMED)?;
            self.components[position].supply(first, last, before, after)?;
            let (sampling, (dc, ac)) = (self.components[position].sampling, nibbles(slots));
            let codes = [tables[..4].get(dc), tables[4..].get(ac)].map(|it| it?.as_ref());
            if members.len() == 1 {
                units = self.blocks(sampling);
                unit.push(codes);
                nonzero = Some(position).filter(|_| first > 0);
            } else {
                unit.extend(std::iter::repeat_n(codes, sampling.0 * sampling.1));
            }
        }
        let nonzero = match nonzero {
            Some(position) => self.components[position].history(units)?,
            None => &mut [],
        };
        let interval = if interval == 0 { units.max(1) } else { interval };
        for (restarts, start) in (0..units).step_by(interval).enumerate() {
            if restarts > 0 && next_marker(rest)? != FIRST_RESTART + ((restarts - 1) % 8) as u8 {
                return Err(MISSING);
            }
            let mut bits = Bits::new(until_marker(rest)?);
            let mut band =
                Band { first, last, is_progressive, is_refinement: before > 0, ended: 0 };
            for position in start..units.min(start + interval) {
                for &codes in &unit {
                    band.pass_block(&mut bits, codes, nonzero.get_mut(position).unwrap_or(&mut 0))?;
                }
            }
            bits.finish()?;
        }
        Ok(())
    }
}

impl Component {
    /// Each scan has to take up where another left off.
    fn supply(&mut self, first: usize, last: usize, before: usize, after: usize) -> Checked<()> {
        let (awaited, left_off) =
            (&mut self.awaited[first..=last], Some(before).filter(|&it| it > 0));
        if before > 0 && after >= before {
            return Err(MALFORMED);
        }
        if awaited.iter().any(|&bits| bits != left_off) {
            return Err(MISSING);
        }
        awaited.fill(Some(after));
        Ok(())
    }

    fn history(&mut self, blocks: usize) -> Checked<&mut [u64]> {
        // The first scan has a bit for each block, so the file's length bounds this memory.
        self.awaited[0].ok_or(MISSING)?;
        self.nonzero.resize(blocks, 0);
        Ok(&mut self.nonzero)
    }
}

impl Band {
    fn pass_block(
        &mut self,
        bits: &mut Bits,
        [dc, ac]: [Option<&Code>; 2],
        nonzero: &mut u64,
    ) -> Checked<()> {
        if self.first == 0 {
            let size = if self.is_refinement { 1 } else { bits.symbol(dc.ok_or(MALFORMED)?)? };
            bits.take(size.into())?;
        }
        let mut next = self.first.max(1);
        while next <= self.last && self.ended == 0 {
            let (run, size) = nibbles(bits.symbol(ac.ok_or(MALFORMED)?)?);
            if size == 0 && run < LONGEST_RUN {
                self.ended = if self.is_progressive { (1 << run) + bits.take(run)? } else { 1 };
                break;
            }
            bits.take(size)?;
            next = self.pass_zeros(bits, *nonzero, next, run)?;
            if size > 0 {
                *nonzero |= (next <= self.last).then(|| 1 << next).ok_or(GARBLED)?;
            }
            next += 1;
        }
        if self.ended > 0 {
            self.ended -= 1;
            self.pass_zeros(bits, *nonzero, next, COEFFICIENTS)?;
        }
        Ok(())
    }

    /// Gives the position after a run of zeros. A refinement has a bit for each coefficient on the
    /// way that is not 0, and goes on to the next that is.
    #[inline]
    fn pass_zeros(&self, bits: &mut Bits, nonzero: u64, from: usize, run: usize) -> Checked<usize> {
        if !self.is_refinement || nonzero == 0 {
            return Ok(from + run);
        }
        let mut zeros = 0;
        for position in from..=self.last {
            if nonzero >> position & 1 == 1 {
                bits.take(1)?;
            } else if zeros == run {
                return Ok(position);
            } else {
                zeros += 1;
            }
        }
        Ok(self.last + 1)
    }
}
