//! The fixed view that an op's loops take of operands of any rank.
//!
//! The compiler works a view out when shapes are known, and the runtime when they are not.

use crate::shape::{count, reduced_axis, softmax_axis};
use crate::{Family, Key, Op, OpKind};

pub const MAX_EXTENTS: usize = 8;

/// The extents of an op's view, for operands that its shape rule has accepted.
///
/// | Ops | Extents |
/// |---|---|
/// | Elementwise, `reshape` | elements |
/// | `matmul` | rows, depth, columns |
/// | Other matrix ops | rows, columns of the operand |
/// | Reductions, `softmax`, `slice` | outer, axis, inner |
/// | `concat` | outer, axis, inner, the second operand's axis |
/// | `split` | outer, axis, inner, the result's axis |
/// | `layernorm`, `batchnorm` | rows, last axis |
/// | Spatial | channels, height, width, the same of the result, kernel height and width |
/// | Constructors | rows, columns; `range` is one row |
/// | Services | none |
pub fn extents(op: &Op, operands: &[&[i64]], result: &[i64]) -> [i64; MAX_EXTENTS] {
    let shape = operands[0];
    let along = |axis: usize| [count(&shape[..axis]), shape[axis], count(&shape[axis + 1..])];
    let given_axis = op.get(Key::Axis) as usize;
    match (op.kind.family(), op.kind) {
        (Family::Elementwise, _) | (_, OpKind::Reshape) => padded(&[&[count(result)]]),
        (_, OpKind::Matmul) => padded(&[shape, &result[1..]]),
        (Family::Matrix, _) => padded(&[shape]),
        (Family::Reduction, _) => padded(&[&reduced_axis(op).map_or([1, count(shape), 1], along)]),
        (_, OpKind::Softmax) => padded(&[&along(softmax_axis(op, shape))]),
        (Family::Normalization, _) => padded(&[&along(shape.len() - 1)]),
        (_, OpKind::Concat) => padded(&[&along(given_axis), &[operands[1][given_axis]]]),
        (_, OpKind::Split) => padded(&[&along(given_axis), &[result[given_axis]]]),
        (Family::Layout, _) => padded(&[&along(given_axis)]),
        (_, OpKind::Conv2d) => padded(&[&with_ones::<3>(shape), result, &operands[1][2..]]),
        (Family::Spatial, _) => padded(&[
            &with_ones::<3>(shape),
            &with_ones::<3>(result),
            &[op.get(Key::KernelSize); 2],
        ]),
        (Family::Constructor, _) => padded(&[&with_ones::<2>(result)]),
        (Family::Service, _) => padded(&[]),
    }
}

fn with_ones<const RANK: usize>(shape: &[i64]) -> [i64; RANK] {
    let mut lengths = [1; RANK];
    lengths[RANK - shape.len()..].copy_from_slice(shape);
    lengths
}

fn padded(parts: &[&[i64]]) -> [i64; MAX_EXTENTS] {
    let mut lengths = parts.iter().copied().flatten().copied();
    core::array::from_fn(|_| lengths.next().unwrap_or(0))
}
