//! Singular values, by one-sided Jacobi rotations. Unlike the eigenvalues of A^T A, they keep the
//! digits of the small values that a condition number divides by.

use mnc_linalg::matrix::Matrix;

use crate::real::shifted;

/// Convergence is quadratic, and takes about a dozen sweeps.
const MOST_SWEEPS: usize = 60;
/// Rows count as orthogonal when the cosine between them is no larger.
const COSINE: f64 = 4.0 * f64::EPSILON;

/// Those of `matrix + shift * I`, in no order.
pub fn singular_values(matrix: Matrix, shift: f64) -> Vec<f64> {
    let (side, mut cells) = (matrix.rows, shifted(matrix, shift));
    for _ in 0..MOST_SWEEPS {
        let mut is_settled = true;
        for second in 1..side {
            let (earlier, rest) = cells.split_at_mut(second * side);
            for first in earlier.chunks_exact_mut(side) {
                is_settled &= !make_orthogonal(first, &mut rest[..side]);
            }
        }
        if is_settled {
            break;
        }
    }
    cells.chunks(side).map(|row| dot(row, row).sqrt()).collect()
}

/// Says whether the rows had to be rotated.
fn make_orthogonal(first: &mut [f64], second: &mut [f64]) -> bool {
    let (alpha, beta, gamma) = (dot(first, first), dot(second, second), dot(first, second));
    if gamma.abs() <= COSINE * (alpha * beta).sqrt() {
        return false;
    }
    let zeta = (beta - alpha) / (2.0 * gamma);
    let tangent = zeta.signum() / (zeta.abs() + (1.0 + zeta * zeta).sqrt());
    let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
    let sine = cosine * tangent;
    for (a, b) in first.iter_mut().zip(second) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
    true
}

/// The lanes are spelled out, so the sum vectorises and still has one order on every machine.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    left_rest.iter().zip(right_rest).map(|(a, b)| a * b).chain(sums).sum()
}
