//! Copies rows of an image into the planes of a convolution.
#![allow(unsafe_code)]

use crate::block::Block;
use crate::simd::Simd;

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
    for (start, length) in [(0, before), (before + taken, after)] {
        for plane in 0..if length == 0 { 0 } else { planes } {
            fill(simd, &mut to[plane * plane_stride + start..][..length], padding);
        }
    }
    if taken == 0 {
        return;
    }
    for plane in 0..planes {
        let (to, from) = (&mut to[plane * plane_stride + before..][..taken], from.row(plane));
        match step {
            1 => take::<S, 1>(simd, to, from),
            2 => take::<S, 2>(simd, to, from),
            _ => take_one_by_one(to, from, step),
        }
    }
}

#[inline(always)]
fn fill<S: Simd>(simd: S, to: &mut [i32], word: i32) {
    match to {
        [only] => *only = word,
        _ if to.len() < S::LANES => simd.store_short(to, simd.splat(word)),
        _ => to.fill(word),
    }
}

#[inline(always)]
fn take<S: Simd, const STEP: usize>(simd: S, to: &mut [i32], from: &[i32]) {
    let Some(last) = to.len().checked_sub(S::LANES) else {
        let low = simd.load_padded(from, 0);
        return simd.store_short(
            to,
            if STEP == 1 { low } else { simd.even_lanes(low, simd.load_padded(from, S::LANES)) },
        );
    };
    if from.len() < STEP * to.len() {
        return take_one_by_one(to, from, STEP);
    }
    let mut index = 0;
    loop {
        // The last vector overlaps its neighbour.
        let start = index.min(last);
        // SAFETY: `to` has a vector at `last`, and `from` is at least `STEP` times as long.
        let (to, from) = unsafe {
            (
                to.get_unchecked_mut(start..start + S::LANES),
                from.get_unchecked(STEP * start..STEP * (start + S::LANES)),
            )
        };
        let low = simd.load(from);
        simd.store(
            to,
            if STEP == 1 { low } else { simd.even_lanes(low, simd.load(&from[S::LANES..])) },
        );
        if index >= last {
            return;
        }
        index += S::LANES;
    }
}

#[inline(never)]
fn take_one_by_one(to: &mut [i32], from: &[i32], step: usize) {
    for (index, to) in to.iter_mut().enumerate() {
        *to = from[index * step];
    }
}
