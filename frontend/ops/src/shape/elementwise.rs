//! How the operands of an elementwise op broadcast.

use super::{Checked, Dimensions, ShapeError, UNKNOWN, admits, count, need, parameter, positive};
use crate::family::Elementwise;
use crate::{Key, Op};

pub(super) fn rule(
    kind: Elementwise,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    parameter(op, Key::Lo, |lo| lo <= op.get(Key::Hi), "be at most hi")?;
    if op.given(Key::Scale).is_some() {
        positive(op, Key::Scale)?;
    }
    let mut shaped = operands.iter().copied().filter(|shape| !shape.is_empty());
    let all = shaped.clone();
    let Some(first) = shaped.next() else { return Ok(()) };
    if let (Elementwise::ScalarMul, Some(second)) = (kind, shaped.clone().next()) {
        let may_be_single = |shape: &[i64]| shape.iter().all(|length| length.abs() == 1);
        match (may_be_single(first), may_be_single(second)) {
            (true, true) if count(first) == UNKNOWN => return Err(ShapeError::Undecided),
            (true, _) => result.extend(second),
            (false, true) => result.extend(first),
            (false, false) => return Err(ShapeError::Needs("an operand of one element")),
        }
        return Ok(());
    }
    result.broadcast(all.clone(), "lengths that are equal or 1, counted from the last axis")?;
    // NumPy would make a matrix of a column and a vector, which is hardly ever meant.
    let is_whole = |shape| admits(shape, &result.buffer[..result.rank]);
    need(
        shaped.all(|shape| shape.len() == first.len()) || all.into_iter().any(is_whole),
        "equal ranks, unless one operand has the result's shape; reshape to say which axes meet",
    )
}
