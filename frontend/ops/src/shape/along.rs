//! The shape rules of the ops that work along axes: reductions, indexing and order.

use super::{
    Checked, Dimensions, ShapeError, admits, chosen_axis, count, existing_axis, need, one_to,
    parameter, signed_axis, unify,
};
use crate::family::{Indexing, Reduction};
use crate::{Key, Op};

/// Whether a reduction gathers along this axis, in an operand that its shape rule has accepted.
pub fn is_reduced(op: &Op, axis: usize, rank: usize) -> bool {
    let is_it = |&named: &i32| named.rem_euclid(rank as i32) as usize == axis;
    op.list(Key::Axis).or(op.list(Key::Axes)).is_none_or(|axes| axes.iter().any(is_it))
}

pub(super) fn reduction(
    kind: Reduction,
    op: &Op,
    shape: &[i64],
    result: &mut Dimensions,
) -> Checked {
    match (op.given(Key::Axis), op.list(Key::Axes)) {
        (None, None) => result.extend(&[1]),
        // Maned's own reductions count only from the start.
        (Some(_), None) if op.kind.is_reserved() => {
            result.replacing(shape, existing_axis(op, shape)?, &[1])
        }
        (Some(_), None) => result.replacing(shape, chosen_axis(op, shape)?, &[1]),
        (Some(_), Some(_)) => return Err(ShapeError::Needs("axis or axes, not both")),
        (None, Some(axes)) => {
            need(!axes.is_empty(), "at least one axis in axes")?;
            result.extend(shape);
            let find = |&named: &i32| signed_axis(Key::Axes, named.into(), shape.len());
            for (position, named) in axes.iter().enumerate() {
                let axis = find(named)?;
                need(
                    !axes[..position].iter().any(|it| find(it) == Ok(axis)),
                    "each axis just once in axes",
                )?;
                result.buffer[axis] = 1;
            }
        }
    }
    need(
        matches!(kind, Reduction::Sum | Reduction::Norm) || count(shape) != 0,
        "at least one element",
    )
}

pub(super) fn indexing(
    kind: Indexing,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let (shape, axis) = (operands[0], chosen_axis(op, operands[0])?);
    match kind {
        Indexing::Gather | Indexing::EmbeddingLookup => {
            // Otherwise each op of a short program could double the rank.
            let added = operands[1].len();
            need(added < 2 || shape.len() + added <= 65, "a result of at most 64 axes")?;
            result.replacing(shape, axis, operands[1]);
        }
        Indexing::ScatterAdd => {
            const SLICES: &str = "a slice to add for each index, or one scalar for all";
            let (&[indices], added) = (operands[1], operands[2]) else {
                return Err(ShapeError::Needs("a vector (rank 1) of indices"));
            };
            if !added.is_empty() {
                need(added.len() == shape.len(), SLICES)?;
                unify(indices, added[axis], SLICES)?;
                let fits = admits(&shape[..axis], &added[..axis])
                    && admits(&shape[axis + 1..], &added[axis + 1..]);
                need(fits, SLICES)?;
            }
            result.extend(shape);
        }
        Indexing::Cumsum | Indexing::Sort | Indexing::Argsort => result.extend(shape),
        Indexing::Topk => {
            let k =
                parameter(op, Key::K, one_to(shape[axis]), "be from 1 to the length of the axis")?;
            result.replacing(shape, axis, &[k]);
        }
    }
    Ok(())
}
