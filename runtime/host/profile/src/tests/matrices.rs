//! Matrices with known properties.

use fastrand::Rng;
use mnc_graph::Tensor;

pub fn from_fn(rows: usize, cols: usize, mut element: impl FnMut(usize, usize) -> i32) -> Tensor {
    let data = (0..rows * cols).map(|index| element(index / cols, index % cols)).collect();
    Tensor::new(vec![rows as i64, cols as i64], data).unwrap()
}

pub fn random(rows: usize, cols: usize, most: i32, random: &mut Rng) -> Tensor {
    from_fn(rows, cols, |_, _| random.i32(-most..=most))
}

pub fn at(matrix: &Tensor, row: usize, col: usize) -> i32 {
    matrix.data()[row * matrix.shape()[1] as usize + col]
}

/// `left` times the transpose of `right`.
pub fn outer(left: &Tensor, right: &Tensor) -> Tensor {
    let (rows, depth, cols) = (left.shape()[0], left.shape()[1] as usize, right.shape()[0]);
    let element = |i, j| (0..depth).map(|k| at(left, i, k) * at(right, j, k)).sum();
    from_fn(rows as usize, cols as usize, element)
}

/// A similar matrix: the same eigenvalues and Jordan blocks, and none of the look.
pub fn disguised(matrix: &Tensor, random: &mut Rng) -> Tensor {
    let (side, mut cells) = (matrix.shape()[0] as usize, matrix.data().to_vec());
    for _ in 0..2 * side {
        let (from, to, sign) =
            (random.usize(..side), random.usize(..side), 2 * random.i32(0..2) - 1);
        if from != to {
            (0..side).for_each(|col| cells[to * side + col] += sign * cells[from * side + col]);
            (0..side).for_each(|row| cells[row * side + from] -= sign * cells[row * side + to]);
        }
    }
    Tensor::new(matrix.shape().to_vec(), cells).unwrap()
}

/// From each block's eigenvalue and size.
pub fn jordan_form(blocks: &[(i32, usize)]) -> Tensor {
    let lines = blocks.iter().flat_map(|&(value, size)| (0..size).map(move |index| (value, index)));
    let lines = Vec::from_iter(lines);
    from_fn(lines.len(), lines.len(), |row, col| match lines[col] {
        (value, _) if row == col => value,
        (_, index) => i32::from(index > 0 && col == row + 1),
    })
}
