//! Turns the lengths that a flow reads, and the sizes that it computes, into constants. A worker
//! weighs a job by its shapes before it runs it, so no shape in a job may depend on an op.

use std::borrow::Cow;
use std::sync::Arc;

use mnc_graph::{Failure, Flow, NodeKind, Return, Tensor, ValueId};
use mnc_ops::OpKind;
use mnc_ops::shape::{self, UNKNOWN};

use crate::Source;

/// `run` computes a flow whose sizes are all settled, on the same arguments.
pub fn settled<'f>(
    flow: &'f Flow,
    arguments: &[&Tensor],
    mut run: impl FnMut(&Flow) -> Result<Vec<Tensor>, Failure>,
) -> Result<Cow<'f, Flow>, Failure> {
    let mut flow = Cow::Borrowed(flow);
    loop {
        let source = Source::for_arguments(&flow, arguments)?;
        let length = |(id, op, operands): (ValueId, &mnc_ops::Op, &[ValueId])| {
            let lengths = source.shape(operands[0]).filter(|_| op.kind == OpKind::Dim)?;
            let length = lengths[shape::axis(op, lengths.len())];
            (length != UNKNOWN).then(|| (id, Tensor::scalar(length as i32)))
        };
        let mut known = Vec::from_iter(flow.ops().filter_map(length));
        if known.is_empty() {
            let Some(value) = flow.ops().find_map(|(_, op, it)| source.computed_size(op, it))
            else {
                return Ok(flow);
            };
            let returns = vec![Return { name: flow.nodes[value].origin.binding.clone(), value }];
            let size = run(&pruned(Flow { returns, ..Flow::clone(&flow) }))?;
            known.extend(size.into_iter().map(|size| (value, size)));
        }
        let mut simpler = flow.into_owned();
        for (id, value) in known {
            simpler.nodes[id].kind = NodeKind::Literal(Arc::new(value));
        }
        flow = Cow::Owned(pruned(simpler));
    }
}

/// Each op that no return needs gives way to a constant, so that the others keep their numbers.
fn pruned(mut flow: Flow) -> Flow {
    let mut is_live = vec![false; flow.nodes.len()];
    flow.returns.iter().for_each(|result| is_live[result.value] = true);
    for (id, node) in flow.nodes.iter_mut().enumerate().rev() {
        if is_live[id] {
            node.operands().iter().for_each(|&operand| is_live[operand] = true);
        } else if !matches!(node.kind, NodeKind::Parameter(_)) {
            node.kind = NodeKind::Literal(Arc::new(Tensor::scalar(0)));
        }
    }
    flow
}
