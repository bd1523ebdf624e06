//! The language's shape rules, on operands of which even the rank may be unknown.

use mnc_ops::shape::{self, ShapeError, UNKNOWN};
use mnc_ops::{Family, Key, Op, OpKind};

/// What is known of the result's shape, or why no run could accept the operands.
pub fn infer(
    op: &Op,
    known: &[Option<&[i64]>],
    sizes: [Option<i32>; 2],
) -> Result<Option<Vec<i64>>, ShapeError> {
    let shape = |position: usize| match known[position] {
        Some(shape) => Some(shape.to_vec()),
        None => Some(vec![UNKNOWN; assumed_rank(op, position, known)?]),
    };
    let Some(shapes) = (0..known.len()).map(shape).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let shapes: Vec<&[i64]> = shapes.iter().map(Vec::as_slice).collect();
    match shape::infer(op, &shapes, sizes, &mut vec![0; shape::rank_bound(&shapes)]) {
        Err(ShapeError::Undecided) => Ok(None),
        outcome => outcome.map(|shape| Some(shape.to_vec())),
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
        (Family::Reduction, _) => op.given(Key::Axis).is_none().then_some(1),
        (_, OpKind::Batchnorm) => (position > 0).then_some(1),
        (_, OpKind::Conv2d) => Some(3 + position),
        (_, OpKind::Reshape | OpKind::Diag) => Some(1),
        (_, OpKind::Concat) => Some(other?.len()),
        (Family::Constructor, _) => Some(0),
        (_, OpKind::MlPredict | OpKind::PcaPart) => Some(1 + position),
        (_, OpKind::PackedMatmul) => Some(1),
        (Family::Service, _) => Some(2),
        _ => None,
    }
}
