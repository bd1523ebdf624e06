//! Signed sums of blocks, for Strassen's operands.
#![allow(unsafe_code)]

use core::slice;

use crate::block::Block;
use crate::simd::{Simd, prefetch};

/// The rows of a block are short and far apart, so the hardware does not see them coming.
const ROWS_AHEAD: usize = 2;

/// One block of a signed sum. It is zero beyond its extents.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub block: Block<'a>,
    pub is_negated: bool,
}

/// Writes the sum of the terms, the first of which is not negated, as whole vectors.
#[inline(always)]
pub fn combine<S: Simd>(
    simd: S,
    terms: &[Term],
    to: &mut [i32],
    rows: usize,
    columns: usize,
    stride: usize,
) {
    let mut inside = (rows, columns);
    for term in terms {
        inside = (inside.0.min(term.block.rows()), inside.1.min(term.block.columns()));
    }
    for row in 0..rows {
        let to = &mut to[row * stride..][..columns.next_multiple_of(S::LANES)];
        let whole = if row < inside.0 { inside.1 / S::LANES * S::LANES } else { 0 };
        // SAFETY: Every term has this row, and at least `whole` columns.
        let done = unsafe {
            match *terms {
                [a] => sum_inside(simd, [a], row, &mut to[..whole]),
                [a, b] => sum_inside(simd, [a, b], row, &mut to[..whole]),
                [a, b, c, d] => sum_inside(simd, [a, b, c, d], row, &mut to[..whole]),
                _ => 0,
            }
        };
        for column in (done..columns).step_by(S::LANES) {
            let mut sum = simd.splat(0);
            for term in terms {
                let values = simd.load_padded(term.block.row(row), column);
                sum = if term.is_negated {
                    simd.subtract(sum, values)
                } else {
                    simd.add(sum, values)
                };
            }
            simd.store(&mut to[column..], sum);
        }
    }
}

/// Fills `to` and returns its length. Every term must have `row`, and as many columns as `to`.
#[inline(always)]
unsafe fn sum_inside<S: Simd, const TERMS: usize>(
    simd: S,
    terms: [Term; TERMS],
    row: usize,
    to: &mut [i32],
) -> usize {
    // Flipping every bit negates and takes one off, so the sum starts at the count of negations.
    let negations = simd.splat(terms[1..].iter().filter(|term| term.is_negated).count() as i32);
    for (index, to) in to.chunks_exact_mut(S::LANES).enumerate() {
        let mut sum = negations;
        for (position, Term { block, is_negated }) in terms.iter().enumerate() {
            let address =
                block.data().as_ptr().wrapping_add(row * block.stride() + index * S::LANES);
            prefetch(address.wrapping_add(ROWS_AHEAD * block.stride()));
            // SAFETY: The caller vouches that this vector lies inside the block.
            let values = simd.load(unsafe { slice::from_raw_parts(address, S::LANES) });
            sum = simd.add(
                sum,
                if position == 0 {
                    values
                } else {
                    simd.xor(values, simd.splat(-i32::from(*is_negated)))
                },
            );
        }
        simd.store(to, sum);
    }
    to.len()
}
