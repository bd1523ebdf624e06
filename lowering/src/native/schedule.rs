//! Decides what a flow's driver does for each op, and which values need memory at all.
//!
//! Every op's shape and domain are checked, but its elements are computed only if something
//! reads them. That is how transposes, broadcasts and `x x ==` come to cost nothing.

use mnc_dialect::{FlowView, Kind};
use mnc_graph::{Failure, ValueId};
use mnc_ops::{Family, OpKind};
use mnc_runtime::abi::Service;
use mnc_runtime::product::factor_positions;

use super::forms::{Forms, Group, ProductForm};
use super::launch::Launch;
use super::{launches, map_program};
use crate::ranges::{Range, Ranges, Trust};
use crate::{Options, services};

/// One op, or a fused group.
pub struct Step {
    pub first: ValueId,
    pub last: ValueId,
    /// Whether the runtime has to apply the shape rules, and the sizes that it needs for that.
    pub late_shapes: Option<Vec<ValueId>>,
    pub checks: Vec<Launch>,
    pub work: Work,
}

pub enum Work {
    /// Nothing reads the elements, or they are there from the start.
    None,
    /// The elements are those of another value.
    Alias(ValueId),
    Launches(Vec<Launch>),
    Tuned {
        product: ValueId,
        factors: [Factor; 2],
        epilogue: Option<Box<Launch>>,
    },
    /// The runtime computes the whole op.
    Service {
        service: Service,
        operands: Vec<ValueId>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Factor {
    pub value: ValueId,
    pub is_transposed: bool,
    /// Rests on promises, so the kernels take it as a guess.
    pub range: Range,
}

impl Step {
    pub fn is_idle(&self) -> bool {
        self.late_shapes.is_none() && self.buffers().is_empty()
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.checks.iter().chain(match &self.work {
            Work::Launches(launches) => launches.as_slice(),
            Work::Tuned { epilogue, .. } => {
                epilogue.as_deref().map(std::slice::from_ref).unwrap_or_default()
            }
            Work::None | Work::Alias(_) | Work::Service { .. } => &[],
        })
    }

    /// Every value whose memory the step touches.
    pub fn buffers(&self) -> Vec<ValueId> {
        let mut buffers: Vec<_> = self.late_shapes.iter().flatten().copied().collect();
        buffers.extend(self.launches().flat_map(|launch| &launch.buffers));
        match &self.work {
            Work::Alias(source) => buffers.push(*source),
            Work::Tuned { factors, .. } => {
                buffers.extend([factors[0].value, factors[1].value, self.last])
            }
            Work::Service { operands, .. } => buffers.extend(operands.iter().chain([&self.last])),
            Work::None | Work::Launches(_) => {}
        }
        buffers
    }
}

pub fn schedule(flow: &FlowView, options: &Options) -> Result<Vec<Step>, Failure> {
    let scheduler = Scheduler {
        forms: Forms::new(flow, options.optimise, &options.target),
        promised: Ranges::of(flow, Trust::Promises),
    };
    let mut is_read: Vec<bool> = (0..flow.nodes.len()).map(|id| flow.is_returned(id)).collect();
    let (mut steps, mut end) = (Vec::new(), flow.nodes.len());
    while let Some(last) = end.checked_sub(1) {
        let members =
            flow.nodes[..last].iter().rev().take_while(|node| node.fused_into == Some(last));
        let first = last - members.count();
        let step = scheduler.step(first, last, is_read[last], options.deny_wrap)?;
        step.buffers().into_iter().for_each(|id| is_read[id] = true);
        steps.push(step);
        end = first;
    }
    steps.reverse();
    Ok(steps)
}

struct Scheduler<'f, 'c> {
    forms: Forms<'f, 'c>,
    promised: Ranges,
}

impl Scheduler<'_, '_> {
    fn step(
        &self,
        first: ValueId,
        last: ValueId,
        is_read: bool,
        checks_promises: bool,
    ) -> Result<Step, Failure> {
        let (forms, flow) = (&self.forms, self.forms.flow);
        let node = &flow.nodes[last];
        let mut step =
            Step { first, last, late_shapes: None, checks: Vec::new(), work: Work::None };
        if let (Kind::Parameter { range: Some(_) }, true) = (node.kind, checks_promises) {
            step.checks.push(launches::check(flow, last, last, self.promised[last]));
        }
        let Some(op) = node.op() else { return Ok(step) };
        // It finds its own shape, and may refuse its data, so it runs even if nothing reads it.
        if let Some(service) = services::of(flow, last) {
            step.work = Work::Service { service, operands: node.operands.clone() };
            return Ok(step);
        }
        let mut group = Group::default();
        if first < last && !(first..=last).rev().all(|id| group.admit(forms, id)) {
            let place = node.origin().place.excerpt;
            return Err(Failure::Unsupported(format!(
                "these fused ops cannot run in one pass\n{place}"
            )));
        }
        if (first..=last).any(|id| forms.fixed_extents(id).is_none()) {
            step.late_shapes = Some(node.operands[..op.kind.size_operands()].to_vec());
        }
        let domains = (first..=last).filter_map(|id| Some((id, forms.domain(id)?)));
        step.checks.extend(
            domains.map(|(id, (operand, bounds))| launches::check(flow, id, operand, bounds)),
        );
        // A trap has to see every op, even one whose elements nothing reads.
        if is_read || !forms.allows_shortcuts() {
            step.work = self.work(first, last);
        }
        Ok(step)
    }

    fn work(&self, first: ValueId, last: ValueId) -> Work {
        let (forms, flow) = (&self.forms, self.forms.flow);
        let map = || map_program::launch(forms, first, last);
        let ops = || (first..=last).filter_map(|id| Some((id, flow.nodes[id].op()?)));
        let is_anchor = |&(id, op): &(ValueId, &mnc_ops::Op)| {
            let is_mapped = matches!(op.kind.family(), Family::Elementwise | Family::Reduction)
                || op.kind == OpKind::Reshape
                || forms.product(id) == Some(ProductForm::Outer);
            !is_mapped && forms.constant(id).is_none()
        };
        if forms.allows_shortcuts() && ops().all(|(_, op)| op.kind == OpKind::Reshape) {
            return Work::Alias(flow.nodes[first].operands[0]);
        }
        let Some((anchor, op)) = ops().find(is_anchor) else { return Work::Launches(vec![map()]) };
        let has_epilogue = ops().any(|(id, op)| id != anchor && op.kind != OpKind::Reshape);
        let epilogue = has_epilogue.then(map);
        if forms.product(anchor) != Some(ProductForm::Tuned) {
            return Work::Launches(
                launches::of(forms, anchor, op, last).into_iter().chain(epilogue).collect(),
            );
        }
        let factors = factor_positions(op.kind).map(|position| {
            let id = flow.nodes[anchor].operands[position];
            let is_transposed = op.kind == OpKind::Matmul && flow.nodes[id].is(OpKind::Transpose);
            let value = if is_transposed { flow.nodes[id].operands[0] } else { id };
            Factor { value, is_transposed, range: self.promised[id] }
        });
        Work::Tuned { product: anchor, factors, epilogue: epilogue.map(Box::new) }
    }
}
