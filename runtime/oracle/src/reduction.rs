//! Ops that gather the elements along some axes into one.

use std::cmp::Reverse;

use mnc_graph::Tensor;
use mnc_ops::family::Reduction;
use mnc_ops::{Op, shape};

use crate::elements::{Elements, Fault};

pub fn compute(
    kind: Reduction,
    op: &Op,
    operand: &Tensor,
    result: &mut Elements,
) -> Result<(), Fault> {
    let lengths = operand.shape();
    // The length and the stride of each axis that stays, and of each other, the last first.
    let (reduced, kept): (Vec<_>, Vec<_>) =
        (0..lengths.len()).rev().partition(|&axis| shape::is_reduced(op, axis, lengths.len()));
    let [reduced, kept] = [reduced, kept].map(|axes| {
        Vec::from_iter(
            axes.into_iter().map(|axis| [lengths[axis], shape::count(&lengths[axis + 1..])]),
        )
    });
    let offset = |axes: &[[i64; 2]], index: i64| {
        let step = |(rest, offset), &[length, stride]: &[i64; 2]| {
            (rest / length, offset + rest % length * stride)
        };
        axes.iter().fold((index, 0), step).1 as usize
    };
    let count: i64 = reduced.iter().map(|[length, _]| length).product();
    result.fill(|element| {
        let first = offset(&kept, element as i64);
        let values =
            (0..count).map(|term| i128::from(operand.data()[first + offset(&reduced, term)]));
        let reduced = match kind {
            Reduction::Sum => Some(values.sum()),
            Reduction::Mean => values.sum::<i128>().checked_div(count.into()),
            Reduction::Norm => {
                let squares: i128 = values.map(|it| it * it).sum();
                let root = squares.isqrt();
                Some(root + i128::from(squares - root * root > root))
            }
            Reduction::Max => values.max(),
            Reduction::Min => values.min(),
            Reduction::Argmax => first_least(values.map(Reverse)),
            Reduction::Argmin => first_least(values),
        };
        reduced.expect("the shape rule lets only a sum take an empty operand")
    })
}

fn first_least(values: impl Iterator<Item: Ord>) -> Option<i128> {
    values.zip(0..).min().map(|(_, position)| position)
}
