//! The one kind of value that Maned has.

use mnc_ops::shape::{self, Shown};
use mnc_ops::{Key, Op, OpKind};
use serde::{Deserialize, Serialize};

use crate::Failure;

/// A shape and row-major stored integers, as many as the shape asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tensor {
    shape: Vec<i64>,
    data: Vec<i32>,
}

impl Tensor {
    /// Gives `None` if the shape is negative or past the limit, or disagrees with the data.
    pub fn new(shape: Vec<i64>, data: Vec<i32>) -> Option<Self> {
        let is_valid = shape.iter().all(|&length| length >= 0)
            && shape::within_limit(&shape)
            && shape::count(&shape) == data.len() as i64;
        is_valid.then_some(Tensor { shape, data })
    }

    /// Like [`new`](Self::new), where a disagreement would be a bug of mnc's.
    pub fn shaped(shape: &[i64], data: Vec<i32>) -> Result<Self, Failure> {
        let count = data.len();
        let bug = || Failure::Internal(format!("{count} elements do not fill {}", Shown(shape)));
        Tensor::new(shape.to_vec(), data).ok_or_else(bug)
    }

    pub fn reshaped(self, shape: &[i64]) -> Result<Self, Failure> {
        Tensor::shaped(shape, self.data)
    }

    /// The result of a `reshape` or a `split`, whose shape rule has given `result`.
    pub fn rearranged(&self, op: &Op, result: &[i64]) -> Result<Self, Failure> {
        if op.kind == OpKind::Reshape || self.data.is_empty() {
            return self.clone().reshaped(result);
        }
        let run = shape::count(&result[op.get(Key::Axis) as usize..]) as usize;
        let sections = self.data.chunks(run).skip(op.get(Key::Index) as usize);
        let kept: Vec<_> = sections.step_by(op.get(Key::Sections) as usize).collect();
        Tensor::shaped(result, kept.concat())
    }

    pub fn scalar(value: i32) -> Self {
        Tensor { shape: Vec::new(), data: vec![value] }
    }

    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    pub fn data(&self) -> &[i32] {
        &self.data
    }
}
