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
        bounds: [Index; 2],
    },
    Nest(Nest),
    /// A routine computes the value's op whole: a service of the runtime, or a tuned kernel.
    Call {
        value: ValueId,
        operands: Vec<BufferId>,
        result: BufferId,
    },
    /// Of each line along the middle axis of `[outer, length, inner]`, the `kept` least keys in
    /// order, as `[outer, inner, kept]`. A key is an element, or its opposite, above 31 bits of index.
    Sort {
        value: ValueId,
        elements: BufferId,
        is_falling: bool,
        /// `outer`, `length`, `inner` and `kept`.
        sizes: [Index; 4],
        result: BufferId,
    },
    /// The sums `[outer, length, inner]` of the terms `[outer, count, inner]` at their `count` indices.
    Scatter {
        value: ValueId,
        /// The indices, which lie within the length, and the terms.
        operands: [BufferId; 2],
        /// `outer`, `length`, `inner` and `count`.
        sizes: [Index; 4],
        result: BufferId,
    },
    /// The steps up to its `End` run `count` times, or until the flag is 0 when a round would begin.
    Repeat {
        value: ValueId,
        count: Index,
        flag: Option<BufferId>,
    },
    End,
}

/// The bits of a sort's key that hold the index.
pub const INDEX_BITS: i64 = 31;

impl Step {
    pub fn nest(&self) -> Option<&Nest> {
        if let Step::Nest(nest) = self { Some(nest) } else { None }
    }

    pub fn reads(&self) -> Vec<BufferId> {
        match self {
            Step::Shape { sizes: reads, .. } | Step::Call { operands: reads, .. } => reads.clone(),
            Step::Check { buffer, .. } | Step::Sort { elements: buffer, .. } => vec![*buffer],
            Step::Scatter { operands, .. } => operands.to_vec(),
            Step::Repeat { flag, .. } => Vec::from_iter(*flag),
            Step::End => Vec::new(),
            Step::Nest(nest) => nest.accesses().map(|access| access.buffer).collect(),
        }
    }
}

/// The steps before the `End` of a repeat that has just begun.
pub fn repeated(steps: &[Step]) -> &[Step] {
    let mut depth = 1;
    let is_inside = |step: &&Step| {
        depth +=
            i32::from(matches!(step, Step::Repeat { .. })) - i32::from(matches!(step, Step::End));
        depth > 0
    };
    &steps[..steps.iter().take_while(is_inside).count()]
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
                let buffer = &self.buffers[nest.result];
                let is_once = !buffer.is_variable() && nest.place.base().fixed().is_some();
                is_once
                    && !nest.is_running()
                    && nest.outer.iter().product::<Index>() == buffer.length
            };
            step.nest().filter(is_whole).inspect(|nest| writers[nest.result] = Some(position));
        }
        writers
    }

    /// For each step, the first that it could take over: nothing moves into or out of a repeat, or past
    /// the change of a variable.
    pub fn stretches(&self) -> Vec<usize> {
        let next = |start: &mut usize, (position, step): (usize, &Step)| {
            let assigns = step.nest().is_some_and(|nest| self.buffers[nest.result].is_variable());
            let ends = assigns || matches!(step, Step::Repeat { .. } | Step::End);
            Some(if ends { std::mem::replace(start, position + 1) } else { *start })
        };
        self.steps.iter().enumerate().scan(0, next).collect()
    }

    /// Removes the nests whose results nothing reads. Any other step may refuse the run.
    pub fn remove_dead_nests(&mut self) {
        let mut is_read = Vec::from_iter(self.buffers.iter().map(Buffer::is_variable));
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
