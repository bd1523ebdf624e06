//! Finds the exactly nearest rows at the speed of 16-bit dot products.
//!
//! Every row is rounded down to a grid so coarse that coordinates have 14 bits and squared
//! distances 31. Often its step is 1, and these estimates are exact. Otherwise rounding moves a
//! distance by less than `√features` steps, which rules out all but a few rows, and those few are
//! measured in wide integers.

mod select;

pub use select::{Distances, Neighbour};

use mnc_product::Isa;

use crate::Rows;
use crate::dots::{self, BLOCK, PANEL};
use crate::machine::{Crew, Machine, OutOfMemory};
use crate::rows::Bounds;

/// Twice a coordinate has to fit 16 bits.
const MOST_STEPS: u64 = 1 << 14;
/// The least work that a thread takes at a time, in cycles.
const JOB_WORK: usize = 1 << 14;

/// Queries that are compared with one set of references after another.
pub struct Search<'a> {
    grid: Grid<'a>,
    queries: Rows<'a>,
    blocks: &'a [i32],
    panels: &'a mut [i32],
    /// The references, rounded up to whole panels.
    stride: usize,
    crew: Crew<'a>,
    isa: Isa,
}

impl<'a> Search<'a> {
    /// The bounds hold for the queries and all references. A choice gets `room` words to work in.
    pub fn new(
        queries: Rows<'a>,
        references: usize,
        bounds: Bounds<'a>,
        room: usize,
        machine: Machine<'a>,
    ) -> Result<Self, OutOfMemory> {
        let mut grid = Grid::over(bounds, machine)?;
        let (words, stride) = (grid.words(), references.next_multiple_of(PANEL));
        let blocks = machine.zeros(queries.count().next_multiple_of(BLOCK) * words)?;
        grid.interleave(queries, 1, BLOCK, blocks);
        let panels = machine.zeros(stride * words)?;
        let work = (panels.len() / 8).saturating_mul(queries.count());
        let crew = machine.crew(work, BLOCK * stride + room)?;
        Ok(Search { grid, queries, blocks, panels, stride, crew, isa: machine.isa })
    }

    /// Writes what `choose` makes of each query's distances.
    pub fn run(
        &mut self,
        references: Rows,
        choices: &mut [i32],
        choose: impl Fn(Distances, &mut [i32]) -> i32 + Sync,
    ) {
        // A squared distance is `|x|² + |y|² + x · (-2 y)`.
        self.grid.interleave(references, -2, PANEL, self.panels);
        let (panels, stride, isa) = (&*self.panels, self.stride, self.isa);
        let (words, slack, cost) = (self.grid.words(), self.grid.slack(), panels.len() / 8);
        let length = (JOB_WORK / cost + 1).next_multiple_of(BLOCK);
        let work = cost.saturating_mul(choices.len());
        let jobs = self.queries.runs(length).zip(self.blocks.chunks(length * words));
        let jobs = jobs.zip(choices.chunks_mut(length));
        self.crew.share(work, jobs, |((queries, blocks), choices), room| {
            let (estimates, room) = room.split_at_mut(BLOCK * stride);
            let (mut queries, count) = (queries.iter(), references.count());
            for (block, choices) in blocks.chunks(BLOCK * words).zip(choices.chunks_mut(BLOCK)) {
                dots::fill(isa, block, panels, estimates);
                let rows = choices.iter_mut().zip(estimates.chunks(stride)).zip(&mut queries);
                for ((choice, estimates), query) in rows {
                    let estimates = &estimates[..count];
                    *choice = choose(Distances { query, references, estimates, slack }, room);
                }
            }
        });
    }
}

struct Grid<'a> {
    origin: &'a [i32],
    /// A step is two to this power.
    shift: u32,
    /// One row's coordinates, in pairs.
    pairs: &'a mut [i32],
}

impl<'a> Grid<'a> {
    fn over(bounds: Bounds<'a>, machine: Machine<'a>) -> Result<Self, OutOfMemory> {
        let fits = |&shift: &u32| {
            let steps = || bounds.spans().map(|span| u64::from(span) >> shift);
            steps().all(|steps| steps <= MOST_STEPS)
                && steps().map(|steps| steps * steps).sum::<u64>() < i32::MAX as u64
        };
        // No tensor has so many features that one step for each is too much.
        let shift = (0..31).find(fits).unwrap_or(31);
        let pairs = machine.zeros(bounds.lows.len().div_ceil(2))?;
        Ok(Grid { origin: bounds.lows, shift, pairs })
    }

    /// A row takes its squared length, and then its pairs.
    fn words(&self) -> usize {
        1 + self.pairs.len()
    }

    /// The steps by which rounding can change the difference of two distances.
    fn slack(&self) -> u32 {
        if self.shift == 0 { 0 } else { 2 * (self.origin.len().isqrt() as u32 + 1) }
    }

    /// Lays the rows out in groups of `width`, word by word, with coordinates times `factor`.
    fn interleave(&mut self, rows: Rows, factor: i16, width: usize, to: &mut [i32]) {
        for (rows, group) in rows.runs(width).zip(to.chunks_mut(width * self.words())) {
            for (lane, row) in rows.iter().enumerate() {
                let halves: &mut [i16] = bytemuck::cast_slice_mut(self.pairs);
                for ((half, value), &origin) in halves.iter_mut().zip(row).zip(self.origin) {
                    *half = (value.wrapping_sub(origin) as u32 >> self.shift) as i16;
                }
                group[lane] = halves.iter().map(|&half| i32::from(half).pow(2)).sum();
                halves.iter_mut().for_each(|half| *half *= factor);
                for (word, &pair) in group[width..].chunks_exact_mut(width).zip(&*self.pairs) {
                    word[lane] = pair;
                }
            }
        }
    }
}
