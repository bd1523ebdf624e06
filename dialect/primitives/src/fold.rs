//! Computes steps whose operands and sizes are all known.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use crate::body::Exact;
use crate::{
    BigInt, Body, BufferId, INDEX_BITS, Index, Nest, Operand, Program, Scalar, Step, repeated,
};

/// A body is computed for this many steps of its last loop at a time.
const RUN: usize = 256;

/// Why the steps leave no result.
#[derive(Debug)]
pub enum Stop {
    /// They need something that only a run has.
    Open,
    Outside {
        element: i64,
        value: i32,
        most: i32,
    },
    Trap {
        element: i64,
        exact: BigInt,
    },
}

impl Program<'_> {
    /// The elements that the steps leave in `result`.
    pub fn fold(&self, steps: &[Step], result: BufferId) -> Result<Vec<i64>, Stop> {
        let nests = steps.iter().filter_map(Step::nest);
        match nests.flat_map(|it| it.bounds(&self.buffers)).map(|it| it.signed_bits()).max() {
            None | Some(..=64) => self.fold_in::<i64>(steps, result),
            Some(..=128) => self.fold_in::<i128>(steps, result),
            Some(_) => self.fold_in::<BigInt>(steps, result),
        }
    }

    fn fold_in<N: Exact>(&self, steps: &[Step], result: BufferId) -> Result<Vec<i64>, Stop> {
        let mut folder = Folder::<N> { program: self, held: HashMap::new(), rounds: Vec::new() };
        folder.run(steps)?;
        folder.hold(result)?;
        folder.held[&result].iter().map(|it| it.to_i64().ok_or(Stop::Open)).collect()
    }
}

/// At most about how many scalar ops the steps take.
pub fn work(steps: &[Step]) -> i64 {
    let (mut total, mut counts) = (0_i64, Vec::<i64>::new());
    for step in steps {
        // A length that depends on a round is greatest in the first or in the last.
        let longest = |length: &Index| {
            let ends =
                [&vec![0; counts.len()], &counts].map(|rounds| length.in_rounds(rounds).fixed());
            ends[0].zip(ends[1]).map_or(i64::MAX, |(first, last)| first.max(last))
        };
        let product = |first: usize, lengths: Vec<&Index>| {
            lengths
                .into_iter()
                .map(longest)
                .chain(counts.iter().copied())
                .fold(first as i64, i64::saturating_mul)
        };
        let once = match step {
            Step::Nest(nest) => product(nest.body.0.len(), nest.lengths().collect()),
            Step::Sort { sizes, .. } => product(32, sizes[..3].iter().collect()),
            Step::Scatter { sizes: [outer, _, inner, count], .. } => {
                product(1, vec![outer, inner, count])
            }
            Step::Repeat { count, .. } => {
                counts.push(longest(count));
                0
            }
            Step::End => {
                counts.pop();
                0
            }
            Step::Shape { .. } | Step::Check { .. } | Step::Call { .. } => 0,
        };
        total = total.saturating_add(once);
    }
    total
}

impl Body {
    /// The result for each of these values of the one operand, if every one is an int32.
    pub fn tabulated(&self, arguments: RangeInclusive<i64>) -> Option<Vec<i32>> {
        let (arguments, mut values) =
            (Vec::from_iter(arguments), vec![Vec::<i128>::new(); self.0.len()]);
        self.fold(0..self.0.len(), arguments.len(), &mut values, |_, step, _| {
            arguments[step].into()
        })
        .ok()?;
        values.pop()?.into_iter().map(|it| it.try_into().ok()).collect()
    }

    /// Computes `nodes` for some steps into `values`, which holds the earlier nodes. `operand` takes
    /// an operand's position, the step and a lookup's offset. An error is the step that traps.
    fn fold<N: Exact>(
        &self,
        nodes: Range<usize>,
        steps: usize,
        values: &mut [Vec<N>],
        operand: impl Fn(usize, usize, i64) -> N,
    ) -> Result<(), usize> {
        for (position, node) in nodes.clone().zip(&self.0[nodes]) {
            let mut own = std::mem::take(&mut values[position]);
            let inputs = Vec::from_iter(node.inputs.iter().map(|&input| &values[input]));
            own.clear();
            let input = |position: usize, step: usize| &inputs[position][step];
            for step in 0..steps {
                own.push(match node.scalar {
                    Scalar::Operand(at) => operand(at, step, 0),
                    Scalar::Lookup(at) => operand(at, step, input(0, step).to_i64().unwrap_or(-1)),
                    ref scalar => scalar.apply(|at| input(at, step).clone()).ok_or(step)?,
                });
            }
            values[position] = own;
        }
        Ok(())
    }
}

struct Folder<'p, N> {
    program: &'p Program<'p>,
    held: HashMap<BufferId, Vec<N>>,
    rounds: Vec<i64>,
}

/// A position's base and strides.
struct Walk(i64, Vec<i64>);

impl Walk {
    fn of(position: &Index, levels: usize) -> Result<Walk, Stop> {
        let strides = (0..levels).map(|level| position.stride(level).fixed());
        position
            .base()
            .fixed()
            .zip(strides.collect())
            .map(|(base, all)| Walk(base, all))
            .ok_or(Stop::Open)
    }

    /// The position at these counters, and what a step of the last loop adds.
    fn run(&self, counters: &[i64]) -> [i64; 2] {
        let moves = self.1.iter().zip(counters).map(|(stride, &at)| stride.wrapping_mul(at));
        [moves.fold(self.0, i64::wrapping_add), self.1[self.1.len() - 1]]
    }
}

fn along([first, stride]: [i64; 2], step: usize) -> i64 {
    first.wrapping_add(stride.wrapping_mul(step as i64))
}

impl<N: Exact> Folder<'_, N> {
    fn run(&mut self, mut steps: &[Step]) -> Result<(), Stop> {
        while let Some(step) = steps.split_off_first() {
            step.reads().into_iter().try_for_each(|buffer| self.hold(buffer))?;
            match *step {
                Step::Shape { .. } | Step::End => {}
                Step::Check { buffer, ref bounds, .. } => {
                    let [least, most] = self.fixed(bounds)?;
                    let mut all = (0..).zip(self.held[&buffer].iter().filter_map(N::to_i32));
                    if let Some((element, value)) =
                        all.find(|&(_, it)| !(least..=most).contains(&it.into()))
                    {
                        return Err(Stop::Outside { element, value, most: most as i32 });
                    }
                }
                Step::Nest(ref nest) => self.nest(&nest.in_rounds(&self.rounds))?,
                Step::Call { .. } => return Err(Stop::Open),
                Step::Sort { elements, is_falling, ref sizes, result, .. } => {
                    let [outer, length, inner, kept] = self.fixed(sizes)?.map(|it| it as usize);
                    let (all, sign) = (
                        &self.held[&elements],
                        N::from(if is_falling { -1 } else { 1 } << INDEX_BITS),
                    );
                    let line = |line: usize| {
                        let key = |at: usize| {
                            all[(line / inner * length + at) * inner + line % inner].clone()
                                * sign.clone()
                                + N::from(at as i64)
                        };
                        let mut keys = Vec::from_iter((0..length).map(key));
                        keys.sort_unstable();
                        keys.into_iter().take(kept)
                    };
                    let keys = (0..outer * inner).flat_map(line).collect();
                    self.held.insert(result, keys);
                }
                Step::Scatter { operands: [indices, terms], ref sizes, result, .. } => {
                    let [outer, length, inner, count] = self.fixed(sizes)?.map(|it| it as usize);
                    let mut sums = vec![N::zero(); outer * length * inner];
                    for (at, term) in self.held[&terms].iter().enumerate() {
                        let index =
                            self.held[&indices][at / inner % count].to_usize().ok_or(Stop::Open)?;
                        let sum =
                            &mut sums[(at / inner / count * length + index) * inner + at % inner];
                        *sum = sum.clone() + term.clone();
                    }
                    self.held.insert(result, sums);
                }
                Step::Repeat { ref count, flag, .. } => {
                    let (body, [count]) =
                        (repeated(steps), self.fixed(std::array::from_ref(count))?);
                    for round in 0..count {
                        if flag.is_some_and(|flag| self.held[&flag][0].is_zero()) {
                            break;
                        }
                        self.rounds.push(round);
                        self.run(body)?;
                        self.rounds.pop();
                    }
                    steps = &steps[body.len()..];
                }
            }
        }
        Ok(())
    }

    fn fixed<const COUNT: usize>(&self, sizes: &[Index; COUNT]) -> Result<[i64; COUNT], Stop> {
        let all =
            Vec::from_iter(sizes.iter().filter_map(|size| size.in_rounds(&self.rounds).fixed()));
        all.try_into().or(Err(Stop::Open))
    }

    fn hold(&mut self, buffer: BufferId) -> Result<(), Stop> {
        if !self.held.contains_key(&buffer) {
            let known = self.program.buffers[buffer].known().ok_or(Stop::Open)?;
            self.held.insert(buffer, known.into_iter().map(N::from).collect());
        }
        Ok(())
    }

    fn nest(&mut self, nest: &Nest) -> Result<(), Stop> {
        let lengths: Vec<i64> =
            nest.lengths().map(Index::fixed).collect::<Option<_>>().ok_or(Stop::Open)?;
        let (body, levels, last) = (&nest.body, lengths.len(), lengths.len() - 1);
        let walks = |operand: &Operand| {
            operand.positions().map(|it| Walk::of(it, levels)).collect::<Result<Vec<_>, _>>()
        };
        let walks = nest.operands.iter().map(walks).collect::<Result<Vec<_>, _>>()?;
        let place = Walk::of(&nest.place, levels)?;
        let source = |operand: &Operand| match operand.access() {
            Some(access) if access.spread.is_some() => Err(Stop::Open),
            access => Ok(access.map(|it| {
                (
                    &self.held[&it.buffer],
                    Vec::from_iter(it.within.iter().filter_map(|[_, length]| length.fixed())),
                )
            })),
        };
        let sources = nest.operands.iter().map(source).collect::<Result<Vec<_>, _>>()?;
        // A nest may read the buffer that it writes, but only ever the element that it replaces.
        let mut stored: Vec<(i64, N)> = Vec::new();
        let (mut values, reduction) = (vec![Vec::new(); body.0.len()], body.reduction());
        let (outer, inner) = lengths.split_at(nest.outer.len());
        let terms: i64 = inner.iter().product();
        let steps = outer.iter().product::<i64>() * terms.max(i64::from(!nest.is_running()));
        let (mut counters, mut done, mut total) = (vec![0; levels], 0, N::zero());
        while done < steps {
            let (mut rest, count) = (
                done,
                if terms == 0 {
                    1
                } else {
                    (lengths[last] - done % lengths[last]).min(RUN as i64) as usize
                },
            );
            for (counter, &length) in counters
                .iter_mut()
                .zip(&lengths)
                .take(if terms == 0 { outer.len() } else { levels })
                .rev()
            {
                (*counter, rest) = (rest % length, rest / length);
            }
            let runs = Vec::from_iter(
                walks.iter().map(|all| Vec::from_iter(all.iter().map(|it| it.run(&counters)))),
            );
            let operand = |at: usize, step: usize, offset: i64| {
                let position = along(runs[at][runs[at].len() - 1], step);
                let Some((elements, sides)) = &sources[at] else { return N::from(position) };
                let is_inside = sides
                    .iter()
                    .zip(&runs[at])
                    .all(|(&length, &run)| (0..length).contains(&along(run, step)));
                elements
                    .get((position + offset) as usize)
                    .filter(|_| is_inside)
                    .map_or_else(N::zero, N::clone)
            };
            let (mut rest, mut results, places) = (0, count, place.run(&counters));
            if let Some((at, reducer)) = reduction {
                body.fold(0..at, count.min(terms as usize), &mut values, operand)
                    .or(Err(Stop::Open))?;
                let (mut totals, join) = (Vec::new(), reducer.scalar());
                for (step, term) in (done % terms.max(1)..).zip(&values[body.0[at].inputs[0]]) {
                    let joined =
                        (step > 0).then(|| join.apply(|side| [&total, term][side].clone()));
                    total = joined.flatten().unwrap_or_else(|| term.clone());
                    totals.extend((nest.is_running() || step + 1 == terms).then(|| total.clone()));
                }
                totals.extend((terms == 0).then(N::zero));
                (rest, results, values[at]) = (at + 1, totals.len(), totals);
            }
            body.fold(rest..body.0.len(), results, &mut values, operand).map_err(|step| {
                let exact = values[body.0[body.0.len() - 1].inputs[0]].get(step).cloned();
                exact.map_or(Stop::Open, |exact| Stop::Trap {
                    element: along(places, step),
                    exact: exact.into(),
                })
            })?;
            stored.extend(
                (0..results)
                    .map(|step| along(places, step))
                    .zip(values[body.0.len() - 1].drain(..)),
            );
            done += count as i64;
        }
        let length = self.program.buffers[nest.result].length.fixed().ok_or(Stop::Open)?;
        let results =
            self.held.entry(nest.result).or_insert_with(|| vec![N::zero(); length as usize]);
        stored.into_iter().for_each(|(at, value)| results[at as usize] = value);
        Ok(())
    }
}
