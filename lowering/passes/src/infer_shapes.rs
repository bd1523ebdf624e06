//! Gives each result what is known of its shape, and refuses an op that no run could accept.

use mnc_dialect::{FlowView, rule};
use mnc_graph::{Failure, ValueId};
use mnc_ops::shape::UNRANKED;
use mnc_ops::{Cause, Family, Refusal};

use crate::decompose::{Decomposition, Trust};
use crate::services;

pub fn run(flow: &mut FlowView) -> Result<(), Failure> {
    // A constructor's size is a value, and a sum's range depends on a shape, so the two analyses
    // advance together, as far as a size is computed.
    let sizes = flow.nodes.iter().filter_map(|it| it.operands.get(..it.op()?.kind.size_operands()));
    let last_size = sizes.flatten().max().copied();
    let mut ranges = Decomposition::new(Trust::Nothing);
    for id in 0..flow.nodes.len() {
        match infer(flow, id, &ranges) {
            Ok(Some(shape)) => flow.set_shape(id, shape),
            // An initializer does not run when its input is supplied.
            Err(refusal) if !flow.is_internal => return Err(refusal),
            _ => {}
        }
        if Some(id) <= last_size {
            ranges.add(flow, id);
        }
    }
    Ok(())
}

pub(crate) fn infer(
    flow: &FlowView,
    id: ValueId,
    ranges: &Decomposition,
) -> Result<Option<Vec<i64>>, Failure> {
    let node = &flow.nodes[id];
    let Some(op) = node.op() else { return Ok(None) };
    let known: Vec<_> = node.operands.iter().map(|&id| flow.nodes[id].shape.as_deref()).collect();
    let refuse = |cause: Cause| {
        Failure::Refused(Refusal { kind: op.kind, site: node.origin().site(), cause }.to_string())
    };
    let apply = |sizes| {
        rule::infer(op, &known, sizes).map_err(|error| {
            let shapes: Vec<_> = known.iter().map(|shape| shape.unwrap_or(UNRANKED)).collect();
            refuse(Cause::Shape(error, &shapes))
        })
    };
    let Family::Service(kind) = op.kind.family() else {
        let size =
            |at| node.operands[..op.kind.size_operands()].get(at).map(|&it| ranges.range(it));
        return apply([0, 1].map(|position| size(position)?.constant()?.try_into().ok()));
    };
    apply([None; 2])?;
    apply(
        services::sizes(flow, id, kind, op).map_err(|fault| {
            refuse(Cause::Operand { position: fault.position(), fault: &fault })
        })?,
    )
}
