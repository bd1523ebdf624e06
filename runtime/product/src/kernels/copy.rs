//! Moves 32-bit words about: spilled tiles, image windows and transposes.

use super::updated;
use crate::block::Block;
use crate::simd::{Simd, transpose_quad};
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

/// A stretch of one image row in each of several planes, with padding on either side.
pub struct Gather<'a> {
    /// A row for each plane, or nothing if the stretch is all padding.
    pub from: Block<'a>,
    /// The distance between the words to take.
    pub step: usize,
    pub before: usize,
    pub taken: usize,
    pub after: usize,
    pub padding: i32,
    pub planes: usize,
    pub plane_stride: usize,
}

#[inline(always)]
pub fn gather<S: Simd>(simd: S, gather: &Gather, to: &mut [i32]) {
    let Gather { from, step, before, taken, after, padding, planes, plane_stride } = *gather;
    for plane in 0..planes {
        let (head, rest) =
            to[plane * plane_stride..][..before + taken + after].split_at_mut(before);
        let (body, tail) = rest.split_at_mut(taken);
        fill(simd, head, padding);
        fill(simd, tail, padding);
        let from = from.row(plane);
        match step {
            1 => copy(simd, body, &from[..taken]),
            // A constant step lets the compiler use shuffles.
            2 => take_every(2, body, from),
            _ => take_every(step, body, from),
        }
    }
}

#[inline(always)]
fn fill<S: Simd>(simd: S, to: &mut [i32], word: i32) {
    match to {
        [] => {}
        [only] => *only = word,
        _ if to.len() < S::LANES => simd.store_short(to, simd.splat(word)),
        _ => to.fill(word),
    }
}

#[inline(always)]
fn copy<S: Simd>(simd: S, to: &mut [i32], from: &[i32]) {
    let Some(last) = from.len().checked_sub(S::LANES) else {
        return simd.store_short(to, simd.load_short(from));
    };
    // The last vector overlaps its neighbour. This form also stops LLVM from calling memcpy.
    let mut index = 0;
    while index < last {
        simd.store(&mut to[index..], simd.load(&from[index..]));
        index = last.min(index + S::LANES);
    }
    simd.store(&mut to[last..], simd.load(&from[last..]));
}

#[inline(always)]
fn take_every(step: usize, to: &mut [i32], from: &[i32]) {
    let Some((last, others)) = to.split_last_mut() else { return };
    *last = from[others.len() * step];
    for (to, from) in others.iter_mut().zip(from.chunks_exact(step)) {
        *to = from[0];
    }
}

/// Writes the transpose of `from`, with rows `stride` apart.
pub fn transpose(from: &Block, to: &mut [i32], stride: usize) {
    let (whole_rows, whole_columns) = (from.rows() / 4 * 4, from.columns() / 4 * 4);
    for row in (0..whole_rows).step_by(4) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|offset| from.row(row + offset).as_chunks::<4>().0);
        for (quad, (((a, b), c), d)) in a.iter().zip(b).zip(c).zip(d).enumerate() {
            for (offset, column) in transpose_quad([*a, *b, *c, *d]).iter().enumerate() {
                let start = (4 * quad + offset) * stride + row;
                to[start..start + 4].copy_from_slice(column);
            }
        }
    }
    for row in 0..from.rows() {
        let done = if row < whole_rows { whole_columns } else { 0 };
        for (column, value) in from.row(row).iter().enumerate().skip(done) {
            to[column * stride + row] = *value;
        }
    }
}
