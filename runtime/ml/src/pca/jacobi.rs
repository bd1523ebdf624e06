//! The leading eigenvectors of a covariance, by cyclic Jacobi rotations in fixed point.
//!
//! Only the leading rows are cleared. Among the others a pair is rotated just until, by
//! Gershgorin's discs, no eigenvalue of theirs can reach the leading ones.

use core::cmp::Reverse;

/// The trace is below two to this power, which also stands for 1 in a vector.
pub const VALUE_BITS: u32 = 61;
/// The fractional bits of tangents and sines.
const ANGLE_BITS: u32 = 62;
/// An element this many bits below its diagonal is as good as zero.
const TOLERANCE_BITS: u32 = 32;
const MOST_SWEEPS: usize = 100;

pub struct Jacobi<'a> {
    pub side: usize,
    pub matrix: &'a mut [i64],
    /// One in each row; all zero at the start.
    pub vectors: &'a mut [i64],
}

impl Jacobi<'_> {
    pub fn value(&self, index: usize) -> i64 {
        self.matrix[index * self.side + index]
    }

    /// Leaves in `order` the indices by falling eigenvalue, of which `wanted` are right.
    pub fn solve(&mut self, wanted: usize, order: &mut [usize]) {
        let side = self.side;
        for (index, place) in order.iter_mut().enumerate() {
            (*place, self.vectors[index * side + index]) = (index, 1 << VALUE_BITS);
        }
        for sweep in 0.. {
            order.sort_unstable_by_key(|&index| (Reverse(self.value(index)), index));
            if sweep == MOST_SWEEPS || !self.sweep(wanted, order) {
                break;
            }
        }
    }

    /// Whether anything was left to rotate.
    fn sweep(&mut self, wanted: usize, order: &[usize]) -> bool {
        // Each rotation rounds the other elements of its rows.
        let (noise, mut has_rotated) = (4 * self.side as i64, false);
        for (rank, &p) in order.iter().enumerate() {
            for &q in &order[rank + 1..] {
                let size = self.matrix[p * self.side + q].abs();
                let larger = self.value(p).max(self.value(q));
                let gap = self.value(order[wanted - 1]) - larger;
                let is_harmless =
                    rank >= wanted && i128::from(size) * 2 * self.side as i128 <= gap.into();
                if size > noise.max(larger >> TOLERANCE_BITS) && !is_harmless {
                    self.rotate(p, q);
                    has_rotated = true;
                }
            }
        }
        has_rotated
    }

    fn rotate(&mut self, p: usize, q: usize) {
        let side = self.side;
        let (first, second, between) = (self.value(p), self.value(q), self.matrix[p * side + q]);
        let (across, along) = (2 * between.unsigned_abs(), first.abs_diff(second));
        let one = 1 << ANGLE_BITS;
        let tangent = ratio(across, along + length(across, along));
        let secant = length(one, tangent);
        let sign = if second >= first { between.signum() } else { -between.signum() };
        let [tangent, sine, half_tangent] =
            [tangent, ratio(tangent, secant), ratio(tangent, one + secant)]
                .map(|magnitude| sign * magnitude as i64);
        for rows in [&mut *self.matrix, &mut *self.vectors] {
            let Ok([upper, lower]) =
                rows.get_disjoint_mut([p, q].map(|at| at * side..(at + 1) * side))
            else {
                unreachable!("the indices differ")
            };
            // Three shears make a rotation, with one product fewer.
            for (x, y) in upper.iter_mut().zip(lower) {
                *x -= scaled(*y, half_tangent);
                *y += scaled(*x, sine);
                *x -= scaled(*y, half_tangent);
            }
        }
        let change = ((i128::from(between) * i128::from(tangent)) >> ANGLE_BITS) as i64;
        (self.matrix[p * side + p], self.matrix[q * side + q]) = (first - change, second + change);
        (self.matrix[p * side + q], self.matrix[q * side + p]) = (0, 0);
        for other in 0..side {
            self.matrix[other * side + p] = self.matrix[p * side + other];
            self.matrix[other * side + q] = self.matrix[q * side + other];
        }
    }
}

/// For a factor below 1. Both are doubled, so that the result is the product's high half.
#[inline(always)]
fn scaled(value: i64, factor: i64) -> i64 {
    ((i128::from(value << 1) * i128::from(factor << 1)) >> 64) as i64
}

fn length(across: u64, along: u64) -> u64 {
    (u128::from(across).pow(2) + u128::from(along).pow(2)).isqrt() as u64
}

fn ratio(part: u64, whole: u64) -> u64 {
    ((u128::from(part) << ANGLE_BITS) / u128::from(whole)) as u64
}
