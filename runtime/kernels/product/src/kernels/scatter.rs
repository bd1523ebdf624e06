//! Applies tiles that overhang the result to the cells that exist.

use crate::block::Block;
use crate::simd::Simd;
use crate::target::{Target, Update};

/// Applies a spilled tile to every destination.
#[inline(always)]
pub fn scatter<S: Simd>(
    simd: S,
    sums: &Block,
    target: &mut Target,
    (row, column): (usize, usize),
    is_first: bool,
) {
    for index in 0..target.destinations().len() {
        let destination = target.destinations()[index];
        let how = destination.update.at_depth(is_first);
        if column < destination.columns {
            for offset in 0..sums.rows().min(destination.rows.saturating_sub(row)) {
                update(simd, &mut target.row(index, row + offset)[column..], sums.row(offset), how);
            }
        }
    }
}

/// Updates as many cells as both slices have.
#[inline(always)]
fn update<S: Simd>(simd: S, to: &mut [i32], from: &[i32], how: Update) {
    let length = to.len().min(from.len());
    let whole = length / S::LANES * S::LANES;
    let ((to, to_rest), (from, from_rest)) =
        (to[..length].split_at_mut(whole), from[..length].split_at(whole));
    for (to, from) in to.chunks_exact_mut(S::LANES).zip(from.chunks_exact(S::LANES)) {
        simd.store(to, updated(simd, simd.load(to), simd.load(from), how));
    }
    if whole < length {
        simd.store_short(
            to_rest,
            updated(simd, simd.load_short(to_rest), simd.load_short(from_rest), how),
        );
    }
}

#[inline(always)]
fn updated<S: Simd>(simd: S, old: S::Vector, new: S::Vector, update: Update) -> S::Vector {
    match update {
        Update::Overwrite => new,
        Update::Add => simd.add(old, new),
        Update::Subtract => simd.subtract(old, new),
    }
}
