//! The micro-kernel: one tile of the result, summed in registers.
#![allow(unsafe_code)]
// The indices of these loops are constants once they are unrolled, which keeps arrays in registers.
#![allow(clippy::needless_range_loop)]

use core::slice;

use super::multiply_add;
use crate::block::Panels;
use crate::method::Width;
use crate::simd::Simd;

pub const PLAIN_ROWS: usize = 6;
/// Winograd's inner product holds two words of each operand, so it has room for fewer sums.
pub const PAIRED_ROWS: usize = 4;
/// A lone row is this wide on every machine, so that enough sums are in flight.
pub const MAX_COLUMNS: usize = 64;

/// Only `sweep` makes these, after checking that each pointer covers the tile's extents.
pub struct Tile {
    pub(super) width: Width,
    pub(super) is_paired: bool,
    pub(super) rows: usize,
    pub(super) vectors: usize,
    pub(super) left: *const i32,
    pub(super) left_stride: usize,
    pub(super) left_segment_stride: usize,
    pub(super) right: *const i32,
    pub(super) panels: Panels,
    pub(super) row_corrections: *const i32,
    pub(super) column_corrections: *const i32,
    pub(super) sums: *mut i32,
    pub(super) sums_stride: usize,
    pub(super) accumulates: bool,
}

#[inline(always)]
pub fn dispatch<S: Simd>(simd: S, tile: &Tile) {
    match tile.width {
        Width::Bits32 if tile.is_paired => paired::<_, 1>(simd.base(), tile),
        Width::Bits16 if tile.is_paired => paired::<_, 2>(simd.base(), tile),
        Width::Bits32 => plain::<_, 1>(simd.base(), tile),
        Width::Bits16 => plain::<_, 2>(simd, tile),
        Width::Bits8 => plain::<_, 4>(simd, tile),
    }
}

fn plain<S: Simd, const PER_WORD: usize>(simd: S, tile: &Tile) {
    macro_rules! shapes {
        ($($rows:literal x $vectors:literal),*) => {
            $(if const { is_used::<S>(PER_WORD, $rows, $vectors) }
                && (tile.rows, tile.vectors) == ($rows, $vectors)
            {
                return run::<S, PER_WORD, $rows, $vectors, false>(simd, tile);
            })*
        };
    }
    shapes!(6 x 4, 6 x 2, 6 x 1, 4 x 4, 4 x 2, 4 x 1, 2 x 4, 2 x 2, 2 x 1, 1 x 8, 1 x 4, 1 x 2, 1 x 1);
    panic!("no kernel has this tile shape");
}

const fn is_used<S: Simd>(per_word: usize, rows: usize, vectors: usize) -> bool {
    if rows == 1 {
        vectors * S::LANES <= MAX_COLUMNS
    } else {
        vectors <= S::ABILITIES.tile_vectors() && (per_word < 4 || S::HAS_VNNI)
    }
}

fn paired<S: Simd, const PER_WORD: usize>(simd: S, tile: &Tile) {
    if const { S::ABILITIES.tile_vectors() == 2 } {
        run::<S, PER_WORD, PAIRED_ROWS, 2, true>(simd, tile);
    } else {
        run::<S, PER_WORD, PAIRED_ROWS, 4, true>(simd, tile);
    }
}

#[inline(always)]
fn run<
    S: Simd,
    const PER_WORD: usize,
    const ROWS: usize,
    const VECTORS: usize,
    const IS_PAIRED: bool,
>(
    simd: S,
    tile: &Tile,
) {
    simd.enable(
        #[inline(always)]
        move || {
            let registers =
                Registers::<S, ROWS, VECTORS> { simd, sums: [[simd.splat(0); VECTORS]; ROWS] };
            // SAFETY: The tile has this shape, and `sweep` has checked its pointers.
            unsafe { registers.compute::<PER_WORD, IS_PAIRED>(tile) }
        },
    );
}

struct Registers<S: Simd, const ROWS: usize, const VECTORS: usize> {
    simd: S,
    sums: [[S::Vector; VECTORS]; ROWS],
}

impl<S: Simd, const ROWS: usize, const VECTORS: usize> Registers<S, ROWS, VECTORS> {
    /// # Safety
    /// The tile's pointers must cover `ROWS` rows, `VECTORS` vectors and its depth, which is not
    /// zero, and is even if `IS_PAIRED`.
    #[inline(always)]
    unsafe fn compute<const PER_WORD: usize, const IS_PAIRED: bool>(mut self, tile: &Tile) {
        let (simd, panels) = (self.simd, tile.panels);
        // SAFETY: Every access below stays inside the extents that the caller vouches for.
        unsafe {
            let corrections = self.load(tile.column_corrections, &Panels::row_major(1, 0));
            for row in 0..ROWS {
                let correction = simd.splat(*tile.row_corrections.add(row));
                for vector in 0..VECTORS {
                    self.sums[row][vector] = simd.add(correction, corrections[vector]);
                }
            }
            core::hint::assert_unchecked(panels.segments > 0);
            for segment in 0..panels.segments {
                let mut left = tile.left.add(segment * tile.left_segment_stride);
                let mut right = tile.right.add(segment * panels.segment_stride);
                let end = left.add(panels.words);
                loop {
                    let first = self.load(right, &panels);
                    let words = if IS_PAIRED { 2 } else { 1 };
                    if IS_PAIRED {
                        let second = self.load(right.add(panels.step), &panels);
                        self.add_pair::<PER_WORD>(left, tile.left_stride, first, second);
                    } else {
                        self.add_word::<PER_WORD>(left, tile.left_stride, first);
                    }
                    left = left.add(words);
                    right = right.wrapping_add(words * panels.step);
                    if left == end {
                        break;
                    }
                }
            }
            self.store(tile);
        }
    }

    #[inline(always)]
    unsafe fn load(&self, right: *const i32, panels: &Panels) -> [S::Vector; VECTORS] {
        let mut vectors = [self.simd.splat(0); VECTORS];
        for vector in 0..VECTORS {
            let offset = panels.column_offset(vector * S::LANES);
            // SAFETY: The caller's panels hold `VECTORS` vectors at `right`.
            vectors[vector] =
                self.simd.load(unsafe { slice::from_raw_parts(right.add(offset), S::LANES) });
        }
        vectors
    }

    #[inline(always)]
    unsafe fn add_word<const PER_WORD: usize>(
        &mut self,
        left: *const i32,
        stride: usize,
        right: [S::Vector; VECTORS],
    ) {
        for row in 0..ROWS {
            // SAFETY: Each of the caller's rows has a word at `left`.
            let word = self.simd.splat(unsafe { *left.add(row * stride) });
            for vector in 0..VECTORS {
                let sum = &mut self.sums[row][vector];
                *sum = multiply_add::<S, PER_WORD>(self.simd, *sum, word, right[vector]);
            }
        }
    }

    #[inline(always)]
    unsafe fn add_pair<const PER_WORD: usize>(
        &mut self,
        left: *const i32,
        stride: usize,
        first: [S::Vector; VECTORS],
        second: [S::Vector; VECTORS],
    ) {
        let simd = self.simd;
        for row in 0..ROWS {
            // SAFETY: Each of the caller's rows has two words at `left`.
            let words = unsafe { [*left.add(row * stride), *left.add(row * stride + 1)] };
            let (even, odd) = (simd.splat(words[0]), simd.splat(words[1]));
            for vector in 0..VECTORS {
                let (a, b) = match PER_WORD {
                    1 => (simd.add(even, second[vector]), simd.add(odd, first[vector])),
                    _ => {
                        (simd.add_halves(even, second[vector]), simd.add_halves(odd, first[vector]))
                    }
                };
                self.sums[row][vector] =
                    multiply_add::<S, PER_WORD>(simd, self.sums[row][vector], a, b);
            }
        }
    }

    #[inline(always)]
    unsafe fn store(mut self, tile: &Tile) {
        let (simd, sums, stride) = (self.simd, tile.sums, tile.sums_stride);
        // SAFETY: The caller has these cells to itself.
        let cells = |row: usize, vector: usize| unsafe {
            slice::from_raw_parts_mut(sums.add(row * stride + vector * S::LANES), S::LANES)
        };
        if tile.accumulates {
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    self.sums[row][vector] =
                        simd.add(self.sums[row][vector], simd.load(cells(row, vector)));
                }
            }
        }
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                simd.store(cells(row, vector), self.sums[row][vector]);
            }
        }
    }
}
