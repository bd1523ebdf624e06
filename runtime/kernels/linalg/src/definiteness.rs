//! Whether a symmetric matrix's eigenvalues all lie on one side of zero.

use crate::characteristic::Coefficients;
use crate::matrix::{Matrix, row_and_later};

/// Times the trace, this bounds how far rounding can move an eigenvalue in a factorisation of order
/// n <= 256, with a factor of 8 to spare: the bound is about n (n + 1) 2^-53.
const MARGIN: f64 = 1.0 / (1_u64 << 34) as f64;

/// Whether `sign` times the matrix is positive semidefinite. Binary64 settles it when no eigenvalue
/// but zero is within rounding's reach of zero, and exact coefficients do otherwise.
pub fn is_semidefinite(matrix: Matrix, sign: i64, rank: usize, scratch: &mut [u64]) -> bool {
    let diagonal = || matrix.diagonal().map(|value| sign * i64::from(value));
    if diagonal().any(|value| value < 0) {
        return false;
    }
    let margin = diagonal().sum::<i64>() as f64 * MARGIN;
    // A definite block as large as the rank accounts for every eigenvalue that is not zero.
    if positive_pivots(matrix, sign as f64, -margin, scratch) == rank {
        return true;
    }
    if positive_pivots(matrix, sign as f64, margin, scratch) < matrix.rows {
        return false;
    }
    // All roots are real, so by Descartes' rule none is negative exactly when the signs alternate.
    let coefficients = Coefficients::of(matrix, scratch);
    (0..matrix.rows).all(|power| {
        let expected = if (matrix.rows - power).is_multiple_of(2) { 1 } else { -sign };
        coefficients.sign(power) != -expected
    })
}

/// The steps that Cholesky's elimination of `sign * matrix + shift * I` takes, if it passes over
/// each line whose pivot is not positive.
fn positive_pivots(matrix: Matrix, sign: f64, shift: f64, scratch: &mut [u64]) -> usize {
    let (side, mut count) = (matrix.rows, 0);
    let cells: &mut [f64] = bytemuck::cast_slice_mut(&mut scratch[..side * side]);
    cells.iter_mut().zip(matrix.data).for_each(|(cell, &value)| *cell = sign * f64::from(value));
    cells.iter_mut().step_by(side + 1).for_each(|cell| *cell += shift);
    for step in 0..side {
        let (top, later) = row_and_later(cells, side, step);
        if top[step] > 0.0 {
            count += 1;
            for (row, index) in later.zip(step + 1..) {
                let (factor, pairs) = (top[index] / top[step], row.iter_mut().zip(top));
                pairs.skip(index).for_each(|(cell, above)| *cell -= factor * above);
            }
        }
    }
    count
}
