//! Properties of a square matrix's products with itself. Each stops at the first element that differs.

use crate::Structure;
use crate::matrix::{Matrix, dot};

pub fn is_normal(matrix: Matrix, structure: &Structure, scratch: &mut [u64]) -> bool {
    if structure.is_symmetric || structure.is_skew_symmetric || structure.is_orthogonal {
        return true;
    }
    let side = matrix.rows;
    let transposed: &mut [i32] = &mut bytemuck::cast_slice_mut(scratch)[..side * side];
    for (col, line) in transposed.chunks_exact_mut(side).enumerate() {
        line.iter_mut().enumerate().for_each(|(row, cell)| *cell = matrix.at(row, col));
    }
    // Lines further apart than this have no non-zero element in common.
    let reach = structure.upper + structure.lower;
    (0..side).all(|first| {
        let band = first.saturating_sub(reach)..side.min(first + reach + 1);
        (first..band.end).all(|second| {
            let product = |cells: &[i32]| {
                dot(&cells[first * side..][band.clone()], &cells[second * side..][band.clone()])
            };
            product(matrix.data) == product(transposed)
        })
    })
}

/// Whether the matrix times itself has the given elements.
pub fn square_is(matrix: Matrix, expected: impl Fn(usize, usize) -> i32) -> bool {
    matrix.each_row().enumerate().all(|(row, line)| {
        (0..matrix.cols).all(|col| {
            let term = |(inner, &a)| i128::from(i64::from(a) * i64::from(matrix.at(inner, col)));
            line.iter().enumerate().map(term).sum::<i128>() == expected(row, col).into()
        })
    })
}
