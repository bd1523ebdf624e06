//! Computes steps that read only constants.

use std::collections::HashMap;

use crate::body::Exact;
use crate::{BigInt, Body, BufferId, Index, Nest, Operand, Program, Scalar, Source, Step};

impl Program<'_> {
    /// The elements that the steps leave in `result`. `None` if they refuse the run, or need
    /// something that only a run has.
    pub fn fold(&self, steps: &[Step], result: BufferId) -> Option<Vec<i32>> {
        let mut bounds =
            steps.iter().filter_map(Step::nest).flat_map(|it| it.bounds(&self.buffers));
        if bounds.all(|bounds| bounds.bits() < i128::BITS) {
            Folder::<i128> { program: self, computed: HashMap::new() }.run(steps, result)
        } else {
            Folder::<BigInt> { program: self, computed: HashMap::new() }.run(steps, result)
        }
    }
}

impl Body {
    /// The result for each of these values of the one operand, if every one is an int32.
    pub fn tabulated(&self, arguments: std::ops::RangeInclusive<i64>) -> Option<Vec<i32>> {
        let mut values = vec![0_i128; self.0.len()];
        let result = |argument: i64| {
            self.fold(0..self.0.len(), &mut values, |_| Some(argument.into()))?;
            i32::try_from(*values.last()?).ok()
        };
        arguments.map(result).collect()
    }

    /// Computes `nodes` into `values`, which holds the earlier ones. `None` is a trap.
    fn fold<N: Exact>(
        &self,
        nodes: std::ops::Range<usize>,
        values: &mut [N],
        operand: impl Fn(usize) -> Option<N>,
    ) -> Option<()> {
        for (position, node) in nodes.clone().zip(&self.0[nodes]) {
            values[position] = match node.scalar {
                Scalar::Operand(position) => operand(position)?,
                ref scalar => scalar.apply(|input| values[node.inputs[input]].clone())?,
            };
        }
        Some(())
    }
}

struct Folder<'p, N> {
    program: &'p Program<'p>,
    computed: HashMap<BufferId, Vec<N>>,
}

/// A position's base and strides.
struct Walk(i64, Vec<i64>);

impl Walk {
    fn of(position: &Index) -> Option<Walk> {
        let strides = (0..position.depth()).map(|level| position.stride(level).fixed());
        Some(Walk(position.base().fixed()?, strides.collect::<Option<_>>()?))
    }

    fn at(&self, counters: &[i64]) -> i64 {
        self.0 + self.1.iter().zip(counters).map(|(stride, at)| stride * at).sum::<i64>()
    }
}

/// Moves on to the next step, as an odometer does.
fn advance(counters: &mut [i64], lengths: &[i64]) {
    for (counter, &length) in counters.iter_mut().zip(lengths).rev() {
        *counter = if *counter + 1 == length { 0 } else { *counter + 1 };
        if *counter != 0 {
            return;
        }
    }
}

type Reader<'a, N> = Box<dyn Fn(&[i64]) -> N + 'a>;

impl<N: Exact> Folder<'_, N> {
    fn run(mut self, steps: &[Step], result: BufferId) -> Option<Vec<i32>> {
        for step in steps {
            match step {
                Step::Shape { .. } => {}
                &Step::Check { buffer, bounds: (low, high), .. } => {
                    self.elements(buffer)?
                        .iter()
                        .all(|it| (low..=high).contains(it))
                        .then_some(())?;
                }
                Step::Nest(nest) => self.nest(nest)?,
                Step::Call { .. } => return None,
            }
        }
        self.elements(result)
    }

    fn elements(&self, buffer: BufferId) -> Option<Vec<i32>> {
        let computed = || self.computed.get(&buffer)?.iter().map(N::to_i32).collect();
        self.program.buffers[buffer].elements().or_else(computed)
    }

    fn reader(&self, operand: &Operand) -> Option<Reader<'_, N>> {
        let access = match operand {
            Operand::Position(position) => {
                let walk = Walk::of(position)?;
                return Some(Box::new(move |counters| N::from(walk.at(counters))));
            }
            Operand::Element(access) => access.spread.is_none().then_some(access)?,
        };
        let walk = Walk::of(&access.at)?;
        let sides = access.within.iter().map(|[at, length]| Some((Walk::of(at)?, length.fixed()?)));
        let sides: Vec<_> = sides.collect::<Option<_>>()?;
        let element: Box<dyn Fn(usize) -> N> = match self.program.buffers[access.buffer].source {
            Source::Constant(all) => Box::new(move |at| N::from(all.get(at).into())),
            _ => self
                .computed
                .get(&access.buffer)
                .map(|all| Box::new(|at: usize| all[at].clone()))?,
        };
        Some(Box::new(move |counters| {
            let is_inside =
                sides.iter().all(|(at, length)| (0..*length).contains(&at.at(counters)));
            if is_inside { element(walk.at(counters) as usize) } else { N::zero() }
        }))
    }

    fn nest(&mut self, nest: &Nest) -> Option<()> {
        let length = self.program.buffers[nest.result].length.fixed()? as usize;
        let mut results =
            self.computed.remove(&nest.result).unwrap_or_else(|| vec![N::zero(); length]);
        let lengths: Vec<i64> = nest.lengths().map(Index::fixed).collect::<Option<_>>()?;
        let readers: Vec<_> =
            nest.operands.iter().map(|it| self.reader(it)).collect::<Option<_>>()?;
        let (body, place, levels) = (&nest.body, Walk::of(&nest.place)?, nest.outer.len());
        let (outer, inner) = lengths.split_at(levels);
        let (mut counters, mut values) = (vec![0; lengths.len()], vec![N::zero(); body.0.len()]);
        let reduction = body.reduction();
        for _ in 0..outer.iter().product() {
            if let Some((total, reducer)) = reduction {
                values[total] = N::zero();
                for term in 0..inner.iter().product() {
                    body.fold(0..total, &mut values, |at| Some(readers[at](&counters)))?;
                    let pair = [body.0[total].inputs[0], total].map(|node| values[node].clone());
                    let joined = reducer.scalar().apply(|at| pair[at].clone())?;
                    values[total] = if term == 0 { pair[0].clone() } else { joined };
                    advance(&mut counters[levels..], inner);
                }
            }
            let rest = reduction.map_or(0, |(total, _)| total + 1)..body.0.len();
            body.fold(rest, &mut values, |at| Some(readers[at](&counters)))?;
            results[place.at(&counters) as usize] = values.last()?.clone();
            advance(&mut counters[..levels], outer);
        }
        drop(readers);
        self.computed.insert(nest.result, results);
        Some(())
    }
}
