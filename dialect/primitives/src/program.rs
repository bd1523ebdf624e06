//! A flow as steps over flat buffers.
//!
//! The flow's values remain beside it, but only as shapes, and as the places that messages name.

use mnc_graph::ValueId;

use crate::{Buffer, BufferId, Index, Nest};

#[derive(Clone, Default)]
pub struct Program<'c> {
    pub buffers: Vec<Buffer<'c>>,
    pub steps: Vec<Step>,
    /// The elements of each of the flow's returns.
    pub returns: Vec<BufferId>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Gives the next value its shape, or refuses its operands' shapes. A constructor's sizes are
    /// elements.
    Shape {
        value: ValueId,
        sizes: Vec<BufferId>,
    },
    /// Refuses the run, on behalf of the value, at the first element outside the bounds.
    Check {
        value: ValueId,
        buffer: BufferId,
        bounds: (i32, i32),
    },
    Nest(Nest),
    /// A routine computes the value's op whole: a service of the runtime, or a tuned kernel.
    Call {
        value: ValueId,
        operands: Vec<BufferId>,
        result: BufferId,
    },
}

impl Step {
    pub fn nest(&self) -> Option<&Nest> {
        if let Step::Nest(nest) = self { Some(nest) } else { None }
    }

    pub fn reads(&self) -> Vec<BufferId> {
        match self {
            Step::Shape { sizes: reads, .. } | Step::Call { operands: reads, .. } => reads.clone(),
            Step::Check { buffer, .. } => vec![*buffer],
            Step::Nest(nest) => nest.accesses().map(|access| access.buffer).collect(),
        }
    }
}

impl Program<'_> {
    /// For each buffer, how many steps and returns read it.
    pub fn readers(&self) -> Vec<usize> {
        let mut readers = vec![0; self.buffers.len()];
        for mut reads in self.steps.iter().map(Step::reads).chain([self.returns.clone()]) {
            reads.sort_unstable();
            reads.dedup();
            reads.into_iter().for_each(|buffer| readers[buffer] += 1);
        }
        readers
    }

    /// The nest that gives each buffer all of its elements, if one does, as a position in `steps`.
    pub fn writers(&self) -> Vec<Option<usize>> {
        let mut writers = vec![None; self.buffers.len()];
        for (position, step) in self.steps.iter().enumerate() {
            let is_whole = |nest: &&Nest| {
                nest.outer.iter().product::<Index>() == self.buffers[nest.result].length
            };
            step.nest().filter(is_whole).inspect(|nest| writers[nest.result] = Some(position));
        }
        writers
    }

    /// Removes the nests whose results nothing reads. Any other step may refuse the run.
    pub fn remove_dead_nests(&mut self) {
        let mut is_read = vec![false; self.buffers.len()];
        self.returns.iter().for_each(|&buffer| is_read[buffer] = true);
        self.steps.reverse();
        self.steps.retain(|step| {
            let is_live =
                step.nest().is_none_or(|nest| is_read[nest.result] || nest.body.may_trap());
            step.reads().into_iter().for_each(|buffer| is_read[buffer] |= is_live);
            is_live
        });
        self.steps.reverse();
    }
}
