//! A tensor seen as the runs of elements along one of its axes.

use mnc_graph::Tensor;

/// A lane holds the elements whose coordinates agree off the axis. Lanes are numbered in the
/// row-major order of those coordinates.
pub struct Lanes<'a> {
    data: &'a [i32],
    length: usize,
    /// The distance between neighbours in a lane.
    stride: usize,
}

impl<'a> Lanes<'a> {
    pub fn along(tensor: &'a Tensor, axis: usize) -> Self {
        let stride: i64 = tensor.shape()[axis + 1..].iter().product();
        Lanes {
            data: tensor.data(),
            length: tensor.shape()[axis] as usize,
            stride: stride as usize,
        }
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn at(&self, lane: usize, position: usize) -> i128 {
        let (before, after) = (lane / self.stride, lane % self.stride);
        self.data[(before * self.length + position) * self.stride + after].into()
    }

    pub fn values(&self, lane: usize) -> impl Iterator<Item = i128> {
        (0..self.length).map(move |position| self.at(lane, position))
    }

    /// The lane and position of an element, in a tensor like this one whose axis has `length`.
    pub fn locate(&self, element: usize, length: usize) -> (usize, usize) {
        let (row, after) = (element / self.stride, element % self.stride);
        (row / length * self.stride + after, row % length)
    }
}
