//! Expected values are worked out from the formulas, never taken from a run.

mod ops;
mod overflow;
mod walk;

use mnc_graph::{Failure, Overflow, Scale, Tensor};
use mnc_ops::{Op, Site};

use crate::apply::apply;

const MIN: i32 = i32::MIN;
const MAX: i32 = i32::MAX;

fn scale(places: u32) -> Scale {
    Scale { places, lowest: -1000, highest: 1000 }
}

fn tensor(shape: &[i64], data: &[i32]) -> Tensor {
    Tensor::new(shape.to_vec(), data.to_vec()).unwrap()
}

fn vector(data: &[i32]) -> Tensor {
    tensor(&[data.len() as i64], data)
}

fn diagonal(side: usize, value: i32) -> Tensor {
    let cell = |element: usize| if element.is_multiple_of(side + 1) { value } else { 0 };
    tensor(&[side as i64; 2], &Vec::from_iter((0..side * side).map(cell)))
}

fn attempt(
    op: impl Into<Op>,
    operands: &[&Tensor],
    places: u32,
    overflow: Overflow,
) -> Result<Tensor, Failure> {
    let site = Site { binding: "y", operands: ["a", "b", "c", "d", "e"], excerpt: "" };
    apply(&op.into(), operands, scale(places), overflow, site)
}

fn run(op: impl Into<Op>, operands: &[&Tensor]) -> Tensor {
    run_at(0, op, operands)
}

fn run_at(places: u32, op: impl Into<Op>, operands: &[&Tensor]) -> Tensor {
    attempt(op, operands, places, Overflow::Wrap).unwrap()
}

#[track_caller]
fn assert_refused(outcome: Result<Tensor, Failure>, words: &str) {
    let Err(Failure::Refused(message)) = outcome else { panic!("not refused: {outcome:?}") };
    assert!(message.contains(words), "{message}");
}
