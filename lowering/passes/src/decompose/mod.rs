//! States each op once, as primitives, in a file for its family.
//!
//! Decomposing an op also gives the bounds of its result, so this is range analysis too.

mod constructor;
pub mod curve;
mod elementwise;
mod layout;
mod matrix;
pub mod normalization;
mod reduction;
mod service_bounds;
mod site;
mod spatial;
mod tensor;

use std::collections::{HashMap, HashSet};

use mnc_dialect::{FlowView, Kind};
use mnc_graph::ValueId;
use mnc_ops::Family;
use mnc_primitives::{Bounds, BufferId, Elements, Program, Source, Step};

use site::Site;
pub use tensor::Tensor;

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
    trust: Trust,
    tensors: HashMap<ValueId, Tensor>,
    /// The values whose exact elements may lie outside int32.
    overflowing: HashSet<ValueId>,
    /// For each line of a constant factor, the sums of its negative and of its positive elements.
    /// By buffer and by the layout of its lines, since many products can share one constant.
    weights: HashMap<(BufferId, [usize; 2]), Vec<[i64; 2]>>,
}

impl<'c> Decomposition<'c> {
    pub fn new(trust: Trust) -> Self {
        let (program, tensors, overflowing, weights) = Default::default();
        Decomposition { program, trust, tensors, overflowing, weights }
    }

    pub fn of(flow: &FlowView<'c>, trust: Trust) -> Self {
        let mut all = Decomposition::new(trust);
        (0..flow.nodes.len()).for_each(|id| all.add(flow, id));
        all.program.returns = flow.returns.iter().map(|&(_, id)| all.buffer(id)).collect();
        all
    }

    /// Appends the steps of a value, whose operands have been added.
    pub fn add(&mut self, flow: &FlowView<'c>, id: ValueId) {
        let node = &flow.nodes[id];
        let sizes = &node.operands[..node.op().map_or(0, |op| op.kind.size_operands())];
        let sizes = sizes.iter().filter(|_| flow.is_late(id)).map(|&size| self.buffer(size));
        self.program.steps.push(Step::Shape { value: id, sizes: sizes.collect() });
        let operands = Vec::from_iter(node.operands.iter().map(|id| self.tensors[id].clone()));
        let mut site = Site::new(self, flow, id);
        match node.kind {
            Kind::Parameter { range } => {
                let promise = range.unwrap_or((i32::MIN, i32::MAX));
                let (low, high) = match site.all.trust {
                    Trust::Promises => promise,
                    Trust::Nothing | Trust::Checks => (i32::MIN, i32::MAX),
                };
                site.given(Source::Parameter, Bounds::new(low, high));
                if site.all.trust == Trust::Checks {
                    site.require(&site.result.clone(), promise);
                }
            }
            Kind::Constant(elements) => {
                let bounds = match elements {
                    Elements::All(element) => Bounds::point(element),
                    Elements::Each(all) => Bounds::around(all.iter().copied().map(i64::from)),
                };
                site.given(Source::Constant(elements), bounds);
            }
            Kind::Apply(ref op) => match op.kind.family() {
                Family::Elementwise(kind) => elementwise::decompose(&mut site, kind, op, &operands),
                Family::Matrix(kind) => matrix::decompose(&mut site, kind, &operands),
                Family::Reduction(kind) => reduction::decompose(&mut site, kind, op, &operands[0]),
                Family::Normalization(kind) => {
                    normalization::decompose(&mut site, kind, op, &operands)
                }
                Family::Spatial(kind) => spatial::decompose(&mut site, kind, op, &operands),
                Family::Layout(kind) => layout::decompose(&mut site, kind, op, &operands),
                Family::Constructor(kind) => constructor::decompose(&mut site, kind, op, &operands),
                Family::Service(kind) => {
                    let exact = service_bounds::exact(site.all, flow, id, kind, op);
                    site.call(&operands, exact, op.kind.gives_descriptor());
                }
            },
        }
        let result = site.result;
        self.tensors.insert(id, result);
    }

    /// Adds those of an op's operands that are not there yet, which have to be constants.
    pub fn add_operands(&mut self, flow: &FlowView<'c>, id: ValueId) {
        for &operand in &flow.nodes[id].operands {
            if !self.tensors.contains_key(&operand) {
                self.add(flow, operand);
            }
        }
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

/// Bounds as messages give them.
pub fn shown(range: &Bounds) -> String {
    if *range == Bounds::int32() { "int32".into() } else { range.to_string() }
}
