//! The terms that each row and column adds to its sums.
//!
//! Paired words take off the products of their pairs. For bytes, with `a' = a - 128` when the left
//! is shifted and `b' = b + 128` when the right is, `a b = a' b' - 128 a + 128 b'`: the middle term
//! is there for a shifted right operand, and the last for a shifted left one.

use super::{for_width, multiply_add};
use crate::block::{Block, LINE, RightWords};
use crate::method::{Encoding, Width};
use crate::simd::Simd;

const ONES: i32 = 0x0101_0101;

#[inline(always)]
pub fn row_corrections<S: Simd>(simd: S, words: &Block, encoding: Encoding, to: &mut [i32]) {
    let shift = if encoding.is_shifted { (4 * 128 * words.columns()) as i32 } else { 0 };
    for (row, to) in to[..words.rows()].iter_mut().enumerate() {
        let sum = for_width!(encoding.width, row_sum(simd, words.row(row)));
        *to = match encoding.width {
            Width::Bits8 => sum.wrapping_add(shift).wrapping_mul(-128),
            _ => sum.wrapping_neg(),
        };
    }
}

#[inline(always)]
fn row_sum<S: Simd, const PER_WORD: usize>(simd: S, row: &[i32]) -> i32 {
    let vectors = row.chunks_exact(S::LANES);
    let mut sum =
        add_row_term::<S, PER_WORD>(simd, simd.splat(0), simd.load_padded(vectors.remainder(), 0));
    for words in vectors {
        sum = add_row_term::<S, PER_WORD>(simd, sum, simd.load(words));
    }
    simd.sum_lanes(sum)
}

#[inline(always)]
fn add_row_term<S: Simd, const PER_WORD: usize>(
    simd: S,
    sum: S::Vector,
    words: S::Vector,
) -> S::Vector {
    let factors = if PER_WORD == 4 { simd.splat(ONES) } else { simd.odd_lanes_down(words) };
    multiply_add::<S, PER_WORD>(simd, sum, words, factors)
}

/// Fills `to`, which is a whole number of panels long, from the first segment.
#[inline(always)]
pub fn column_corrections<S: Simd>(simd: S, right: &RightWords, width: Width, to: &mut [i32]) {
    for_width!(width, column_sums(simd, *right, to));
}

#[inline(always)]
fn column_sums<S: Simd, const PER_WORD: usize>(simd: S, right: RightWords, to: &mut [i32]) {
    let panels = right.panels;
    let (words_a_term, factor) = if PER_WORD == 4 { (1, 128) } else { (2, -1) };
    for (panel, to) in to.chunks_exact_mut(LINE).enumerate() {
        let mut sums = [simd.splat(0); LINE / 4];
        let sums = &mut sums[..LINE / S::LANES];
        let mut offset = panel * panels.panel_stride;
        for _ in 0..panels.words / words_a_term {
            let last = offset + (words_a_term - 1) * panels.step;
            let (first, last) =
                (&right.words[offset..offset + LINE], &right.words[last..last + LINE]);
            for (vector, sum) in sums.iter_mut().enumerate() {
                let lane = vector * S::LANES;
                let factors =
                    if PER_WORD == 4 { simd.splat(ONES) } else { simd.load(&last[lane..]) };
                *sum = multiply_add::<S, PER_WORD>(simd, *sum, factors, simd.load(&first[lane..]));
            }
            offset += words_a_term * panels.step;
        }
        for (sum, to) in sums.iter().zip(to.chunks_exact_mut(S::LANES)) {
            simd.store(to, simd.multiply(*sum, simd.splat(factor)));
        }
    }
}
