//! Fraction-free (Bareiss) elimination in 128 bits.

use crate::Structure;
use crate::matrix::{Matrix, row_and_later, swap_rows};

/// The language calls a determinant exact when no operand passes this.
const LARGEST_OPERAND: i128 = 10_i128.pow(18);

pub fn exact(matrix: Matrix, structure: &Structure, scratch: &mut [u64]) -> Option<i128> {
    let (side, &Structure { lower, upper, .. }) = (matrix.rows, structure);
    let cells: &mut [i64] = bytemuck::cast_slice_mut(&mut scratch[..side * side]);
    cells.iter_mut().zip(matrix.data).for_each(|(cell, &value)| *cell = value.into());
    let (mut sign, mut previous, mut is_too_large) = (1, 1, false);
    for step in 0..side.saturating_sub(1) {
        let Some(found) = (step..side).find(|row| cells[row * side + step] != 0) else {
            return Some(0);
        };
        if is_too_large {
            return None;
        }
        if found != step {
            swap_rows(cells, side, step, found);
            sign = -sign;
        }
        let (top, later) = row_and_later(cells, side, step);
        let pivot = i128::from(top[step]);
        for (row, index) in later.zip(step + 1..) {
            let factor = i128::from(row[step]);
            let eliminated = |col: usize, value: i64| {
                (i128::from(value) * pivot - i128::from(top[col]) * factor) / previous
            };
            if step + 2 == side {
                return Some(sign * eliminated(index, row[index]));
            }
            if factor == 0 && pivot == previous {
                continue;
            }
            // Outside the band, which swaps widen by `lower`, zeros stay zeros.
            let first = index.saturating_sub(lower).max(step + 1);
            let end = side.min(index.max(step + lower) + upper + 1);
            for (cell, col) in row[first..end].iter_mut().zip(first..) {
                let value = eliminated(col, *cell);
                is_too_large |= value.abs() > LARGEST_OPERAND;
                *cell = value.clamp(-LARGEST_OPERAND, LARGEST_OPERAND) as i64;
            }
        }
        previous = pivot;
    }
    Some(matrix.diagonal().next().map_or(1, i128::from))
}
