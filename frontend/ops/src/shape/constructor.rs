//! The shape rule of the constructors.

use super::{Checked, Dimensions, ShapeError, UNKNOWN, need};
use crate::Op;
use crate::family::Constructor;

/// The largest dimension that a constructor takes.
pub const MAX_CONSTRUCTOR_DIMENSION: i64 = 100_000;

pub(super) fn rule(
    kind: Constructor,
    op: &Op,
    operands: &[&[i64]],
    sizes: [Option<i32>; 2],
    result: &mut Dimensions,
) -> Checked {
    if kind == Constructor::Diag {
        need(operands[0].len() == 1, "a vector (rank 1)")?;
        result.extend(&[operands[0][0]; 2]);
        return Ok(());
    }
    let is_scalar = |shape: &&[i64]| matches!(shape, [] | [1 | UNKNOWN]);
    need(operands.iter().all(is_scalar), "scalar arguments (rank 0, or shape [1])")?;
    let dimension = |position: usize| match sizes[position].map(i64::from) {
        None => Ok(UNKNOWN),
        Some(size @ 0..=MAX_CONSTRUCTOR_DIMENSION) => Ok(size),
        Some(size) => Err(ShapeError::Dimension(size)),
    };
    result.extend(&[dimension(0)?]);
    if kind != Constructor::Range {
        result.extend(&[dimension(op.kind.size_operands() - 1)?]);
    }
    Ok(())
}
