//! The one kind of value that Maned has.

use mnc_ops::shape;
use serde::{Deserialize, Serialize};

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
