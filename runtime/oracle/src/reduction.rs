//! Ops that give one element for each lane.

use std::cmp::Reverse;

use mnc_graph::Tensor;
use mnc_ops::family::Reduction;
use mnc_ops::{Op, shape};

use crate::elements::{Elements, Fault};
use crate::lanes::Lanes;

pub fn compute(
    kind: Reduction,
    op: &Op,
    operand: &Tensor,
    result: &mut Elements,
) -> Result<(), Fault> {
    let lanes = match shape::reduced_axis(op) {
        Some(axis) => Lanes::along(operand, axis),
        None => Lanes::whole(operand),
    };
    result.fill(|lane| {
        let values = lanes.values(lane);
        let reduced = match kind {
            Reduction::Sum => Some(values.sum()),
            Reduction::Mean => values.sum::<i128>().checked_div(lanes.length() as i128),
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
