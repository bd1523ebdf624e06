//! Gives each result what is known of its shape, and refuses an op that no run could accept.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::{FlowView, rule};
use mnc_graph::{Failure, ValueId};
use mnc_ops::shape::UNRANKED;
use mnc_ops::{Cause, Family, Refusal};

use crate::ranges::{Ranges, Trust};
use crate::{Options, services};

pub fn run<'c>(context: &'c Context, module: &mut Module<'c>, _: &Options) -> Result<(), Failure> {
    for mut flow in FlowView::all(context, module).into_iter().filter(|flow| !flow.has_fused_ops())
    {
        // A constructor's size is a value, and a sum's range depends on a shape, so the two
        // analyses advance together.
        let mut ranges = Ranges::new(Trust::Nothing);
        for id in 0..flow.nodes.len() {
            match infer(&flow, id, &ranges) {
                Ok(Some(shape)) => flow.set_shape(id, shape),
                // An initializer does not run when its input is supplied.
                Err(refusal) if !flow.is_internal => return Err(refusal),
                _ => {}
            }
            ranges.advance(&flow);
        }
    }
    Ok(())
}

fn infer(flow: &FlowView, id: ValueId, ranges: &Ranges) -> Result<Option<Vec<i64>>, Failure> {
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
    if op.kind.family() != Family::Service {
        return apply([0, 1].map(|position| ranges[*node.operands.get(position)?].constant()));
    }
    apply([None; 2])?;
    apply(
        services::sizes(flow, id, op).map_err(|fault| {
            refuse(Cause::Operand { position: fault.position(), fault: &fault })
        })?,
    )
}
