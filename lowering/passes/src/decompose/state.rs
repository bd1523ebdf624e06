//! What is known of a flow while it is being decomposed.

use std::collections::{HashMap, HashSet};

use mnc_graph::ValueId;
use mnc_ops::Op;
use mnc_primitives::{Bounds, BufferId, Program};

use super::tensor::Tensor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// `--range` hints hold. A result that relies on this has to check them, or only guess by it.
    Promises,
    /// The bounds hold for any inputs.
    Nothing,
    /// Like `Nothing`, and the steps refuse an input that breaks its promise.
    Checks,
}

pub struct Decomposition<'c> {
    pub program: Program<'c>,
    pub(super) trust: Trust,
    pub(super) tensors: HashMap<ValueId, Tensor>,
    /// The values whose exact elements may lie outside int32.
    pub(super) overflowing: HashSet<ValueId>,
    /// For each line of a constant factor, the sums of its negative and of its positive elements.
    /// By buffer and by the layout of its lines, since many products can share one constant.
    pub(super) weights: HashMap<(BufferId, [usize; 2]), Vec<[i64; 2]>>,
    /// The work that the results of one op have in common, by that op and its operands.
    pub(super) shared: HashMap<(Op, Vec<ValueId>), Vec<Tensor>>,
    /// Bounds that are proved for the states of loops. Any other state may be any int32.
    pub(super) states: HashMap<ValueId, Bounds>,
    /// How many repeats are open.
    pub(super) depth: usize,
}

impl Decomposition<'_> {
    pub fn new(trust: Trust) -> Self {
        let (program, tensors, overflowing, weights, shared, states) = Default::default();
        Decomposition { program, trust, tensors, overflowing, weights, shared, states, depth: 0 }
    }

    pub fn buffer(&self, id: ValueId) -> BufferId {
        self.tensors[&id].buffer
    }

    /// Bounds on the value's elements.
    pub fn range(&self, id: ValueId) -> &Bounds {
        &self.program.buffers[self.buffer(id)].bounds
    }

    pub fn may_overflow(&self, id: ValueId) -> bool {
        self.overflowing.contains(&id)
    }
}
