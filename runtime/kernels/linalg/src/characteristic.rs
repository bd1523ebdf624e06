//! The characteristic polynomial det(xI - A) of a square matrix within tier 2. Coefficients are
//! listed from the constant one up.

use crate::TIER_2_SIDE;
use crate::matrix::{Matrix, row_and_later, swap_rows};
use crate::modular::{Field, PRIME_BITS, fields};

/// A row of 256 int32 values is no longer than 2^35.
const MOST_PRIMES: usize = TIER_2_SIDE * 36 / PRIME_BITS as usize + 2;

/// The exact coefficients, each as `d0 + p0 * (d1 + p1 * (d2 + ...))` over the primes `p`. No digit
/// `d` is further from zero than half its prime, so the last non-zero one has the number's sign.
pub struct Coefficients<'a> {
    primes: [i64; MOST_PRIMES],
    count: usize,
    digits: &'a mut [i64],
}

impl<'a> Coefficients<'a> {
    pub fn of(matrix: Matrix, scratch: &'a mut [u64]) -> Self {
        let count = primes_needed(matrix);
        let (digits, scratch) = scratch.split_at_mut(count * (matrix.rows + 1));
        let digits: &mut [i64] = bytemuck::cast_slice_mut(digits);
        let (mut primes, mut radices) = ([0; MOST_PRIMES], [0; MOST_PRIMES]);
        // Garner's algorithm: each prime adds the digit that makes the number right modulo itself.
        for (known, field) in fields().take(count).enumerate() {
            let radices = &mut radices[..known];
            radices.iter_mut().zip(primes).for_each(|(radix, prime)| *radix = field.element(prime));
            let weight =
                radices.iter().fold(field.one(), |product, &radix| field.multiply(product, radix));
            let inverse = field.inverse(weight);
            for (digits, &residue) in
                digits.chunks_exact_mut(count).zip(modulo(field, matrix, scratch))
            {
                let so_far = digits.iter().zip(&*radices).rev().fold(0, |sum, (&digit, &radix)| {
                    field.add(field.element(digit), field.multiply(sum, radix))
                });
                digits[known] =
                    field.integer(field.multiply(field.subtract(residue, so_far), inverse));
            }
            primes[known] = field.prime() as i64;
        }
        Coefficients { primes, count, digits }
    }

    /// A coefficient's digits, each with its prime, from the most significant one down.
    pub fn digits(&self, power: usize) -> impl Iterator<Item = (i64, i64)> {
        let digits = &self.digits[power * self.count..][..self.count];
        digits.iter().copied().zip(self.primes.iter().copied()).rev()
    }

    pub(crate) fn sign(&self, power: usize) -> i64 {
        self.digits(power).map(|(digit, _)| digit.signum()).find(|&sign| sign != 0).unwrap_or(0)
    }
}

/// Whether the polynomial is a power of x, which is so when every eigenvalue is 0.
pub(crate) fn is_a_power(matrix: Matrix, scratch: &mut [u64]) -> bool {
    fields().take(primes_needed(matrix)).all(|field| {
        modulo(field, matrix, scratch)[..matrix.rows].iter().all(|&coefficient| coefficient == 0)
    })
}

/// A coefficient is a sum of principal minors, so the product of 1 plus each row's length bounds it.
fn primes_needed(matrix: Matrix) -> usize {
    let half_bits: u32 = matrix.row_half_bits().map(|bits| bits + 2).sum();
    (half_bits.div_ceil(2) + 1).div_ceil(PRIME_BITS) as usize
}

/// The coefficients as elements of the field, in cubic time.
pub fn modulo<'a>(field: Field, matrix: Matrix, scratch: &'a mut [u64]) -> &'a [u64] {
    let (side, length) = (matrix.rows, matrix.rows + 1);
    let (cells, scratch) = scratch.split_at_mut(side * side);
    to_hessenberg(field, field.elements(matrix.data, cells), side);

    // Row k holds the polynomial of the leading k × k block.
    let polynomials = &mut scratch[..length * length];
    polynomials.fill(0);
    polynomials[0] = field.one();
    for last in 0..side {
        let (smaller, current) = polynomials.split_at_mut((last + 1) * length);
        current[1..=last + 1].copy_from_slice(&smaller[last * length..][..=last]);
        let mut subdiagonal = field.one();
        for row in (0..=last).rev() {
            let factor = field.multiply(subdiagonal, cells[row * side + last]);
            field.subtract_multiple(current, factor, &smaller[row * length..][..=row]);
            if row > 0 {
                subdiagonal = field.multiply(subdiagonal, cells[row * side + row - 1]);
            }
        }
    }
    &polynomials[side * length..]
}

/// Clears what lies below the subdiagonal, by similarities.
fn to_hessenberg(field: Field, cells: &mut [u64], side: usize) {
    let mut factors = [0; TIER_2_SIDE];
    for next in 1..side {
        let col = next - 1;
        let Some(found) = (next..side).find(|row| cells[row * side + col] != 0) else { continue };
        swap_rows(cells, side, next, found);
        cells.chunks_exact_mut(side).for_each(|row| row.swap(next, found));

        let (top, later) = row_and_later(cells, side, next);
        let (inverse, mut used) = (field.inverse(top[col]), 0);
        for (index, row) in later.enumerate() {
            factors[index] = field.multiply(row[col], inverse);
            field.subtract_multiple(&mut row[col..], factors[index], &top[col..]);
            if factors[index] != 0 {
                used = index + 1;
            }
        }
        for row in cells.chunks_exact_mut(side) {
            let terms = row[next + 1..].iter().zip(&factors[..used]);
            row[next] = terms.fold(row[next], |sum, (&cell, &factor)| {
                field.add(sum, field.multiply(cell, factor))
            });
        }
    }
}
