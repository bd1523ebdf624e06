//! The rank, by elimination modulo primes.

use crate::matrix::{Matrix, row_and_later, swap_rows};
use crate::modular::{Field, PRIME_BITS, fields};

/// A prime lowers the rank only by dividing every larger minor. Once the primes' product passes the
/// bound on those minors, they are zero. So a matrix of full rank nearly always takes one prime.
pub(crate) fn exact(matrix: Matrix, scratch: &mut [u64]) -> usize {
    let (count, total, largest) =
        matrix.row_half_bits().fold((0, 0, 0), |(count, total, largest), bits| {
            (count + 1, total + bits, bits.max(largest))
        });
    let mut rank = 0;
    for (field, used) in fields().zip(0..) {
        let minor_half_bits = total.min((rank as u32 + 1) * largest);
        if rank == matrix.cols.min(count) || 2 * PRIME_BITS * used > minor_half_bits {
            break;
        }
        rank = rank.max(to_echelon(field, field.elements(matrix.data, scratch), matrix.cols));
    }
    rank
}

/// Gives the rank. That many leading rows then span what all the rows did.
pub fn to_echelon(field: Field, cells: &mut [u64], cols: usize) -> usize {
    let (rows, mut rank) = (cells.len() / cols, 0);
    for col in 0..cols {
        let Some(found) = (rank..rows).find(|row| cells[row * cols + col] != 0) else { continue };
        swap_rows(cells, cols, rank, found);
        let (top, later) = row_and_later(cells, cols, rank);
        let inverse = field.inverse(top[col]);
        for row in later {
            let factor = field.multiply(row[col], inverse);
            field.subtract_multiple(&mut row[col..], factor, &top[col..]);
        }
        rank += 1;
    }
    rank
}
