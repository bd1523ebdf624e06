//! Gives each result what is known of its shape, and refuses an op that no run could accept.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::{Failure, ValueId};
use mnc_ops::shape::{self, ShapeError, UNKNOWN};
use mnc_ops::{Cause, Family, Key, Op, OpKind, Refusal};

use crate::Options;
use crate::ranges::{Ranges, Trust};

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
    let shape = |position: usize| match known[position] {
        Some(shape) => Some(shape.to_vec()),
        None => Some(vec![UNKNOWN; assumed_rank(op, position, &known)?]),
    };
    let Some(shapes) = (0..known.len()).map(shape).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let shapes: Vec<&[i64]> = shapes.iter().map(Vec::as_slice).collect();
    let sizes = [0, 1].map(|position| ranges[*node.operands.get(position)?].constant());
    let mut buffer = vec![0; shape::rank_bound(&shapes)];
    match shape::infer(op, &shapes, sizes, &mut buffer) {
        Ok(shape) => Ok(Some(shape.to_vec())),
        Err(ShapeError::Undecided) => Ok(None),
        Err(error) => {
            let (origin, cause) = (node.origin(), Cause::Shape(error, &shapes));
            Err(Failure::Refused(Refusal { kind: op.kind, site: origin.site(), cause }.to_string()))
        }
    }
}

/// A rank to assume for an operand of unknown rank, such that every rank which the op accepts
/// gives the same result shape.
fn assumed_rank(op: &Op, position: usize, known: &[Option<&[i64]>]) -> Option<usize> {
    let other = known.iter().copied().flatten().next();
    match (op.kind.family(), op.kind) {
        (_, OpKind::ScalarMul) => other?.iter().any(|length| length.abs() != 1).then_some(0),
        (Family::Elementwise, _) => (!other?.is_empty()).then_some(0),
        (Family::Matrix, _) => Some(2),
        (Family::Reduction, _) => (op.get(Key::Axis) < 0).then_some(1),
        (_, OpKind::Batchnorm) => (position > 0).then_some(1),
        (_, OpKind::Conv2d) => Some(3 + position),
        (_, OpKind::Reshape | OpKind::Diag) => Some(1),
        (_, OpKind::Concat) => Some(other?.len()),
        (Family::Constructor, _) => Some(0),
        _ => None,
    }
}
