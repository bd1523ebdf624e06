//! Matrices in binary64.

use mnc_linalg::matrix::Matrix;

/// The matrix in binary64, with `shift` added to its diagonal.
pub fn shifted(matrix: Matrix, shift: f64) -> Vec<f64> {
    let mut cells = Vec::from_iter(matrix.data.iter().map(|&value| f64::from(value)));
    cells.iter_mut().step_by(matrix.cols + 1).for_each(|cell| *cell += shift);
    cells
}

/// `target -= factor * source`, as far as both reach.
pub fn subtract_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    if factor != 0.0 {
        target.iter_mut().zip(source).for_each(|(cell, term)| *cell -= factor * term);
    }
}
