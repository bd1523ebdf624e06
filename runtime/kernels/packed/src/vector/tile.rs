//! Sums one block in registers, a tile at a time, and rounds the sums.
// The indices of these loops are constants once they are unrolled, which keeps arrays in registers.
#![allow(clippy::needless_range_loop)]

use mnc_product::simd::Simd;

use super::operands::{BYTE_WORDS, Pairing, WORDS};
use super::{MAX_LIMBS, Plan, TILE_ROWS};
use crate::rounding::Float;

/// What each column's sum is divided by, and after rounding multiplied by. One of the two is 1.
pub struct Factors<'a, F, const COLUMNS: usize> {
    pub divisors: &'a [F; COLUMNS],
    pub multipliers: &'a [i32; COLUMNS],
}

/// One block of a band's rows and of a panel's columns.
pub struct Stack<'a, const COLUMNS: usize> {
    pub plan: &'a Plan,
    pub pairing: Pairing,
    /// By limb and then by row.
    pub words: &'a [[i32; WORDS]],
    pub panel: &'a [[i32; COLUMNS]; WORDS],
}

impl<const COLUMNS: usize> Stack<'_, COLUMNS> {
    #[inline(always)]
    pub fn add_to<'a, S: Simd, F: Float, const VECTORS: usize>(
        &self,
        simd: S,
        totals: &mut [[i32; COLUMNS]],
        factors: impl Fn(usize) -> Factors<'a, F, COLUMNS>,
    ) {
        let height = totals.len();
        let mut sums = [[[0; COLUMNS]; TILE_ROWS]; MAX_LIMBS];
        let sums = &mut sums[..self.plan.limbs];
        for (first, totals) in (0..).step_by(TILE_ROWS).zip(totals.chunks_mut(TILE_ROWS)) {
            for (limb, sums) in sums.iter_mut().enumerate() {
                let rows = &self.words[limb * height + first..][..totals.len()];
                if let Some(rows) = rows.first_chunk() {
                    self.sum::<S, TILE_ROWS, VECTORS>(simd, rows, sums);
                    continue;
                }
                for (row, sums) in rows.as_chunks().0.iter().zip(sums.as_chunks_mut().0) {
                    self.sum::<S, 1, VECTORS>(simd, row, sums);
                }
            }
            for (row, totals) in totals.iter_mut().enumerate() {
                let mut joined = [F::zeroed(); COLUMNS];
                for lane in 0..COLUMNS {
                    joined[lane] = F::from_integer(sums[0][row][lane]);
                }
                for limb in &sums[1..] {
                    for lane in 0..COLUMNS {
                        joined[lane] = joined[lane].append(self.plan.limb_bits, limb[row][lane]);
                    }
                }
                let Factors { divisors: &divisors, multipliers: &multipliers } =
                    factors(first + row);
                for lane in 0..COLUMNS {
                    let rounded = joined[lane].rounded_quotient(divisors[lane]);
                    totals[lane] =
                        totals[lane].wrapping_add(rounded.wrapping_mul(multipliers[lane]));
                }
            }
        }
    }

    #[inline(always)]
    fn sum<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        rows: &[[i32; WORDS]; ROWS],
        to: &mut [[i32; COLUMNS]; ROWS],
    ) {
        if S::HAS_VNNI && self.pairing == Pairing::Bytes {
            self.sum_words::<S, ROWS, VECTORS, true>(simd, rows, to);
        } else {
            self.sum_words::<S, ROWS, VECTORS, false>(simd, rows, to);
        }
    }

    #[inline(always)]
    fn sum_words<S: Simd, const ROWS: usize, const VECTORS: usize, const IS_BYTES: bool>(
        &self,
        simd: S,
        rows: &[[i32; WORDS]; ROWS],
        to: &mut [[i32; COLUMNS]; ROWS],
    ) {
        let mut sums = [[simd.splat(0); VECTORS]; ROWS];
        if IS_BYTES {
            for row in 0..ROWS {
                sums[row] = [simd.splat(rows[row][BYTE_WORDS]); VECTORS];
            }
        }
        for word in 0..if IS_BYTES { BYTE_WORDS } else { WORDS } {
            let mut right = [simd.splat(0); VECTORS];
            for vector in 0..VECTORS {
                right[vector] = simd.load(&self.panel[word][vector * S::LANES..]);
            }
            for row in 0..ROWS {
                let left = simd.splat(rows[row][word]);
                for vector in 0..VECTORS {
                    let sum = sums[row][vector];
                    sums[row][vector] = if IS_BYTES {
                        simd.dot_bytes(sum, right[vector], left)
                    } else {
                        simd.dot_halves(sum, left, right[vector])
                    };
                }
            }
        }
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                simd.store(&mut to[row][vector * S::LANES..], sums[row][vector]);
            }
        }
    }
}
