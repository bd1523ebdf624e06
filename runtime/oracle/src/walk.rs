//! Visits a flow's nodes in order, and keeps each value for as long as it is needed.

use std::borrow::Cow;

use mnc_graph::{Failure, Flow, NodeKind, Tensor, ValueId};

use crate::Options;
use crate::apply::apply;
use crate::elements::try_collect;

/// Gives the flow's returns, in order.
pub fn evaluate(
    flow: &Flow,
    arguments: &[&Tensor],
    options: Options,
) -> Result<Vec<Tensor>, Failure> {
    let returned: Vec<_> = flow.returns.iter().map(|returned| returned.value).collect();
    walk(flow, arguments, options, &returned)
}

/// Gives the value of every node.
pub fn trace(flow: &Flow, arguments: &[&Tensor], options: Options) -> Result<Vec<Tensor>, Failure> {
    walk(flow, arguments, options, &Vec::from_iter(0..flow.nodes.len()))
}

fn walk(
    flow: &Flow,
    arguments: &[&Tensor],
    options: Options,
    wanted: &[ValueId],
) -> Result<Vec<Tensor>, Failure> {
    if arguments.len() != flow.parameters.len() {
        let (name, taken, given) = (&flow.name, flow.parameters.len(), arguments.len());
        return Err(Failure::Internal(format!("'{name}' takes {taken} values, not {given}")));
    }
    let overflow = flow.overflow(options.overflow);
    let mut uses_left = count_uses(flow, wanted);
    let mut values: Vec<Option<Cow<Tensor>>> = Vec::with_capacity(flow.nodes.len());
    for node in &flow.nodes {
        let value = match &node.kind {
            NodeKind::Parameter(position) => Cow::Borrowed(arguments[*position]),
            NodeKind::Literal(tensor) => Cow::Borrowed(&**tensor),
            NodeKind::Apply { op, operands } => {
                let tensors: Vec<_> = operands.iter().map(|&id| live(&values, id)).collect();
                let result = apply(op, &tensors, flow.scale, overflow, node.origin.site())?;
                for &operand in operands {
                    uses_left[operand] -= 1;
                    if options.reuse_buffers && uses_left[operand] == 0 {
                        values[operand] = None;
                    }
                }
                Cow::Owned(result)
            }
        };
        values.push(Some(value));
    }
    let hand_over = |&id: &ValueId| {
        uses_left[id] -= 1;
        match values[id].take_if(|value| uses_left[id] == 0 && matches!(value, Cow::Owned(_))) {
            Some(value) => Ok(value.into_owned()),
            None => copy(live(&values, id), &flow.nodes[id].origin.binding),
        }
    };
    wanted.iter().map(hand_over).collect()
}

fn count_uses(flow: &Flow, wanted: &[ValueId]) -> Vec<usize> {
    let operands = flow.nodes.iter().flat_map(|node| match &node.kind {
        NodeKind::Apply { operands, .. } => operands.as_slice(),
        NodeKind::Parameter(_) | NodeKind::Literal(_) => &[],
    });
    let mut uses = vec![0; flow.nodes.len()];
    for &id in operands.chain(wanted) {
        uses[id] += 1;
    }
    uses
}

fn live<'a>(values: &'a [Option<Cow<Tensor>>], id: ValueId) -> &'a Tensor {
    values[id].as_deref().expect("a value is kept until its last use")
}

/// Unlike `clone`, survives a lack of memory.
fn copy(tensor: &Tensor, name: &str) -> Result<Tensor, Failure> {
    let data = try_collect(tensor.data().iter().copied()).ok();
    data.and_then(|data| Tensor::new(tensor.shape().to_vec(), data)).ok_or_else(|| {
        let elements = tensor.data().len();
        Failure::Refused(format!("cannot return '{name}': out of memory for {elements} elements"))
    })
}
