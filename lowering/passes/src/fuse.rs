//! Computes a nest's elements inside the one nest that reads them, so that they never reach
//! memory. Reads a buffer of one value as that number.

use std::collections::HashSet;

use mnc_primitives::{
    Access, Body, Buffer, BufferId, Builder, Index, Nest, Operand, Product, Program, Spread, Step,
};

/// A nest of more ops gains nothing more, and spills its constants from the registers.
const MOST_SITES: usize = 32;
/// Bounds compile time. Past it, nests that would need a new kernel stay apart, and share the
/// general kernels.
const BUDGET: usize = 1600;
/// What a kernel costs to compile beyond its body, in additions.
const KERNEL_COST: usize = 12;

/// One serves all the flows of a module, which share their kernels.
#[derive(Default)]
pub struct Fuser {
    kernels: HashSet<Body>,
    spent: usize,
}

impl Fuser {
    pub fn run(&mut self, program: &mut Program) {
        for step in &mut program.steps {
            if let Step::Nest(nest) = step {
                use_numbers(nest, &program.buffers);
            }
        }
        program.remove_dead_nests();
        let mut readers = vec![Vec::new(); program.buffers.len()];
        for (position, step) in program.steps.iter().enumerate() {
            step.reads().into_iter().for_each(|buffer| readers[buffer].push(position));
        }
        program.returns.iter().for_each(|&buffer| readers[buffer].push(usize::MAX));
        let (mut writers, mut is_settled) = (program.writers(), vec![false; program.steps.len()]);
        let starts = program.stretches();
        for last in (0..program.steps.len()).rev() {
            let Some(nest) = program.steps[last].nest().filter(|_| !is_settled[last]) else {
                continue;
            };
            let (mut fused, mut members) = (nest.clone(), vec![last]);
            while fused.sites.len() < MOST_SITES && Product::of(nest).is_none() {
                let read = fused.accesses().map(|access| access.buffer);
                let is_private =
                    |&buffer: &BufferId| readers[buffer].iter().all(|it| members.contains(it));
                let next = read
                    .filter(is_private)
                    .filter_map(|buffer| writers[buffer])
                    .filter(|&at| at >= starts[last])
                    .max();
                let Some((next, producer)) =
                    next.and_then(|at| Some((at, program.steps[at].nest()?)))
                else {
                    break;
                };
                writers[producer.result] = None;
                if let Some(both) = composed(&fused, producer) {
                    (fused, is_settled[next]) = (both, true);
                    members.push(next);
                }
            }
            if members.len() > 1 && self.affords(&fused.body) {
                fused.join_loops();
                program.steps[last] = Step::Nest(fused);
            }
        }
        program.remove_dead_nests();
    }

    fn affords(&mut self, body: &Body) -> bool {
        if self.spent < BUDGET && self.kernels.insert(body.clone()) {
            self.spent += KERNEL_COST + body.cost();
        }
        self.kernels.contains(body)
    }
}

fn use_numbers(nest: &mut Nest, buffers: &[Buffer]) {
    if let Some(element) =
        buffers[nest.result].uniform().filter(|_| !nest.body.may_trap() && !nest.is_running())
    {
        (nest.body, nest.operands) = Builder::build(|b| b.read(element));
        nest.inner.clear();
        nest.outer.resize(nest.outer.len().max(1), 1.into());
    } else if Product::of(nest).is_some() {
        return;
    }
    for operand in &mut nest.operands {
        let plain =
            operand.access().filter(|access| access.within.is_empty() && !access.is_indexed);
        if let Some(element) = plain.and_then(|access| buffers[access.buffer].uniform()) {
            *operand = element.into();
        }
    }
    nest.join_loops();
}

/// The consumer with the producer's body in place of each read of its result.
fn composed(consumer: &Nest, producer: &Nest) -> Option<Nest> {
    let steps = |nest: &Nest| nest.lengths().product::<Index>().fixed();
    let repeats = match (steps(consumer), steps(producer)) {
        (Some(reads), Some(elements)) => reads > elements,
        (None, Some(elements)) => elements <= 1,
        _ => consumer.inner.len() > 1,
    };
    // Elements that lie apart are better gathered once, and costly ones computed once.
    let lane = producer.outer.len().checked_sub(1)?;
    let is_close = |access: &Access| matches!(access.at.stride(lane).fixed(), Some(0 | 1));
    let is_worthwhile = producer.accesses().all(is_close) && !(repeats && producer.body.cost() > 3);
    let is_overwritten = producer.accesses().any(|access| access.buffer == consumer.result);
    (producer.is_dense_map() && !producer.body.may_trap() && is_worthwhile && !is_overwritten)
        .then_some(())?;

    let mut nest = consumer.clone();
    let is_read =
        |operand: &Operand| operand.access().is_some_and(|it| it.buffer == producer.result);
    let reads = Vec::from_iter((0..nest.operands.len()).filter(|&at| is_read(&nest.operands[at])));
    reads.iter().for_each(|&read| split_loops(&mut nest, read, &producer.outer));
    let mut inlined = vec![None; nest.operands.len()];
    for read in reads {
        inlined[read] = Some(operands_at(&nest, nest.operands[read].access()?, producer)?);
    }
    (nest.body, nest.operands) = Builder::build(|b| {
        b.inline(&consumer.body, |position, offset| match &inlined[position] {
            Some(operands) => {
                b.inline(&producer.body, |at, offset| b.fetch(operands[at].clone(), offset))
            }
            None => b.fetch(nest.operands[position].clone(), offset),
        })
    });
    nest.sites.extend(&producer.sites);
    nest.sites.sort_unstable();
    nest.sites.dedup();
    Some(nest)
}

/// Splits each loop that runs over several of these axes of an operand into one loop for each.
fn split_loops(nest: &mut Nest, operand: usize, axes: &[Index]) {
    // Only a single loop lets a run repeat an operand without copying it.
    if nest.accesses().any(|access| access.spread.is_some()) {
        return;
    }
    for (level, length) in Vec::from_iter(nest.lengths().cloned().enumerate()).into_iter().rev() {
        let Some(access) = nest.operands[operand].access() else { return };
        let stride = access.at.stride(level);
        let end = (0..=axes.len()).find(|&end| axes[end..].iter().product::<Index>() == stride);
        let mut runs = end.into_iter().flat_map(|end| (0..end).map(move |start| &axes[start..end]));
        if let Some(run) = runs.find(|run| run.iter().product::<Index>() == length) {
            nest.replace_loop(level, run, Index::dense(level, run));
        }
    }
}

/// The producer's operands, at the element of its result that the nest reads.
fn operands_at(nest: &Nest, read: &Access, producer: &Nest) -> Option<Vec<Operand>> {
    let has_matrices = |access: &Access| access.spread.is_some_and(|spread| spread.of_matrices);
    (read.within.is_empty() && !read.is_indexed && !has_matrices(read)).then_some(())?;
    let counters = match &producer.outer[..] {
        [_] => vec![read.at.clone()],
        axes => coordinates(nest, read.spread.is_none().then_some(&read.at)?, axes)?,
    };
    let operand = |operand: &Operand| {
        let mut moved = operand.at(&counters);
        let varies = operand.positions().any(|position| position.depth() > 0);
        let Some(spread) = read.spread.filter(|_| varies) else { return Some(moved) };
        let (Operand::Element(moved_access), Some(own)) = (&mut moved, operand.access()) else {
            return None;
        };
        let from =
            own.spread.map_or(Some(spread.from), |it| (it.to == spread.from).then_some(it.from))?;
        moved_access.spread = Some(Spread { from, ..spread });
        let is_plain = own.within.is_empty() && !own.is_indexed && !has_matrices(own);
        (own.at == Index::counter(0) && is_plain).then_some(moved)
    };
    producer.operands.iter().map(operand).collect()
}

/// A flat position as one along each axis, if each loop stays on one axis.
fn coordinates(nest: &Nest, position: &Index, axes: &[Index]) -> Option<Vec<Index>> {
    position.base().is(0).then_some(())?;
    let step = |axis: usize| axes[axis + 1..].iter().product::<Index>();
    let mut coordinates = vec![Index::from(0); axes.len()];
    for (level, length) in nest.lengths().enumerate() {
        let (stride, counter) = (position.stride(level), Index::counter(level));
        let is_own = |&axis: &usize| {
            stride == step(axis) && (axis == 0 || *length == axes[axis] && coordinates[axis].is(0))
        };
        if let Some(axis) = (0..axes.len()).find(is_own) {
            coordinates[axis] = counter + &coordinates[axis];
        } else if !stride.is(0) {
            let (stride, step) = (stride.fixed()?, step(0).fixed()?);
            (stride.checked_rem(step)? == 0).then_some(())?;
            coordinates[0] = counter * (stride / step) + &coordinates[0];
        }
    }
    Some(coordinates)
}
