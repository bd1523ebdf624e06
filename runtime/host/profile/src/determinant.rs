//! The determinant in binary64, which is approximate where exact elimination gave up.

use mnc_linalg::Properties;
use mnc_linalg::matrix::{Matrix, row_and_later, swap_rows};

use crate::real::{shifted, subtract_multiple};

/// Columns are eliminated this many at a time, so that a large matrix crosses the cache less often.
const PANEL: usize = 32;

/// Keeps its exponent apart, so that only the end result can leave binary64's range.
#[derive(Clone, Copy)]
pub struct Product {
    fraction: f64,
    exponent: i32,
}

impl Product {
    pub fn of(factors: impl IntoIterator<Item = f64>) -> Product {
        factors.into_iter().fold(Product { fraction: 1.0, exponent: 0 }, |product, factor| {
            let (fraction, exponent) = libm::frexp(product.fraction * factor);
            Product { fraction, exponent: product.exponent + exponent }
        })
    }

    pub fn value(self) -> f64 {
        libm::scalbn(self.fraction, self.exponent)
    }

    pub fn over(self, other: Product) -> f64 {
        libm::scalbn(self.fraction / other.fraction, self.exponent - other.exponent)
    }
}

/// LU factorisation with partial pivoting.
pub fn approximate(matrix: Matrix) -> Product {
    let (side, mut cells, mut sign) = (matrix.rows, shifted(matrix, 0.0), 1.0);
    for start in (0..side).step_by(PANEL) {
        let end = side.min(start + PANEL);
        for step in start..end {
            let size = |row: &usize| cells[row * side + step].abs();
            let largest = (step..side).rev().max_by(|a, b| size(a).total_cmp(&size(b)));
            let Some(found) = largest.filter(|row| size(row) > 0.0) else {
                return Product::of([0.0]);
            };
            swap_rows(&mut cells, side, step, found);
            sign *= if found == step { 1.0 } else { -1.0 };
            let (top, later) = row_and_later(&mut cells, side, step);
            for row in later {
                let factor = row[step] / top[step];
                row[step] = factor;
                subtract_multiple(&mut row[step + 1..end], factor, &top[step + 1..]);
            }
        }
        for index in start + 1..side {
            let (earlier, rest) = cells.split_at_mut(index * side);
            let (factors, tail) = rest[..side].split_at_mut(end);
            for step in start..end.min(index) {
                subtract_multiple(tail, factors[step], &earlier[step * side + end..]);
            }
        }
    }
    Product::of(cells.into_iter().step_by(side + 1).chain([sign]))
}

/// 0 unless the matrix is square.
pub fn of(matrix: Matrix, properties: &Properties) -> Product {
    match properties.determinant {
        Some(exact) => Product::of([exact as f64]),
        None if properties.is_singular() || !properties.structure.is_square() => Product::of([0.0]),
        None => approximate(matrix),
    }
}
