//! The Jordan blocks of a repeated eigenvalue v, from the ranks of the powers of A - vI.

use mnc_linalg::matrix::{Matrix, row_and_later, swap_rows};
use mnc_linalg::modular::{Field, PRIME_BITS, fields};
use mnc_linalg::rank::to_echelon;

use super::radius_bound;
use crate::real::{shifted, subtract_multiple};

/// No more primes are tried than this over the cube of the order, but always two.
const PRIME_BUDGET: usize = 1 << 22;
/// A pivot counts as zero at or below this share of the largest element.
const NEGLIGIBLE: f64 = 1e-9;

/// A prime can only lower a rank, so the fewest blocks that any prime gives are the right ones.
pub fn of_integer(matrix: Matrix, value: i64, multiplicity: usize) -> Vec<usize> {
    let side = matrix.rows;
    let row_bits = (2 * radius_bound(matrix) + 1).ilog2() as usize + 1;
    let proving = (side * multiplicity * row_bits).div_ceil(PRIME_BITS as usize);
    let mut fewest = vec![usize::MAX];
    for field in fields().take(proving.min((PRIME_BUDGET / side.pow(3)).max(2))) {
        fewest = fewest.min(modulo(field, matrix, value, multiplicity));
        if fewest[0] == 1 {
            break;
        }
    }
    sizes(&fewest)
}

fn modulo(field: Field, matrix: Matrix, value: i64, multiplicity: usize) -> Vec<usize> {
    let (side, mut base) = (matrix.rows, vec![0; matrix.data.len()]);
    for cell in field.elements(matrix.data, &mut base).iter_mut().step_by(side + 1) {
        *cell = field.subtract(*cell, field.element(value));
    }
    // The rows that span the latest power.
    let mut span = base.clone();
    block_counts(side, multiplicity, |power| {
        if power > 1 {
            span = negated_product(&span, &base, side, |row, factor, source| {
                field.subtract_multiple(row, factor, source);
            });
        }
        let rank = to_echelon(field, &mut span, side);
        span.truncate(rank * side);
        rank
    })
}

pub fn of_real(matrix: Matrix, value: f64, multiplicity: usize) -> Vec<usize> {
    let (side, mut base) = (matrix.rows, shifted(matrix, -value));
    let scale = largest(&base).1;
    base.iter_mut().for_each(|cell| *cell /= scale);
    let mut latest = base.clone();
    sizes(&block_counts(side, multiplicity, |power| {
        if power > 1 {
            latest = negated_product(&latest, &base, side, subtract_multiple);
        }
        numerical_rank(latest.clone(), side)
    }))
}

/// How many blocks have at least size 1, 2, and so on: the steps by which the powers' ranks fall.
fn block_counts(
    side: usize,
    multiplicity: usize,
    mut rank_of: impl FnMut(usize) -> usize,
) -> Vec<usize> {
    let (mut counts, mut nullity) = (Vec::new(), 0);
    while nullity < multiplicity {
        let most = counts.last().copied().unwrap_or(side).min(multiplicity - nullity);
        let fall =
            if most == 1 { 1 } else { (side - nullity).saturating_sub(rank_of(counts.len() + 1)) };
        let count = fall.clamp(1, most);
        counts.push(count);
        nullity += count;
    }
    counts
}

fn sizes(counts: &[usize]) -> Vec<usize> {
    (0..counts[0]).map(|block| counts.iter().filter(|&&count| count > block).count()).collect()
}

/// The sign changes no rank, and lets elimination's row operation serve.
fn negated_product<T: Copy + Default>(
    left: &[T],
    right: &[T],
    side: usize,
    subtract_multiple: impl Fn(&mut [T], T, &[T]),
) -> Vec<T> {
    let mut product = vec![T::default(); left.len()];
    for (row, factors) in product.chunks_mut(side).zip(left.chunks(side)) {
        for (&factor, source) in factors.iter().zip(right.chunks(side)) {
            subtract_multiple(row, factor, source);
        }
    }
    product
}

/// Elimination with complete pivoting.
fn numerical_rank(mut cells: Vec<f64>, side: usize) -> usize {
    let negligible = NEGLIGIBLE * largest(&cells).1;
    for rank in 0..side {
        let (position, size) = largest(&cells[rank * side..]);
        if size <= negligible {
            return rank;
        }
        swap_rows(&mut cells, side, rank, rank + position / side);
        let (col, (top, later)) = (position % side, row_and_later(&mut cells, side, rank));
        later.for_each(|row| subtract_multiple(row, row[col] / top[col], top));
    }
    side
}

/// The position and the size of the largest magnitude.
fn largest(cells: &[f64]) -> (usize, f64) {
    let sizes = cells.iter().map(|cell| cell.abs()).enumerate();
    sizes.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best })
}
