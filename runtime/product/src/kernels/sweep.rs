//! Covers a target with tiles. The bounds checks here are what make the micro-kernel safe.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

use super::Kernels;
use super::tile::{MAX_COLUMNS, PAIRED_ROWS, PLAIN_ROWS, Tile};
use crate::block::{Block, LINE, LeftWords, Panels, RightWords};
use crate::method::Method;
use crate::simd::prefetch;
use crate::target::{Target, Update};

/// A whole number of tiles of either height.
pub const ROW_GRAIN: usize = 12;

static NO_CORRECTIONS: [i32; MAX_COLUMNS] = [0; MAX_COLUMNS];

#[repr(align(64))]
struct Spill(MaybeUninit<[i32; PLAIN_ROWS * MAX_COLUMNS]>);

pub fn tile_rows(method: Method) -> usize {
    if method.is_paired { PAIRED_ROWS } else { PLAIN_ROWS }
}

/// Writes `left x right` to the target. About `block_words` words of a few panels stay in the first
/// cache while every row passes over them.
pub fn sweep(
    kernels: &dyn Kernels,
    method: Method,
    left: &LeftWords,
    right: &RightWords,
    target: &mut Target,
    block_words: usize,
) {
    let (rows, columns, panels) = (target.rows(), target.columns(), right.panels);
    assert!(rows > 0 && columns > 0 && panels.words > 0 && panels.segments > 0);
    assert!(left.words.rows() >= rows && left.words.columns() >= panels.segments * panels.words);
    assert!(right.words.len() >= panels.span(columns));
    assert!(left.corrections.is_empty() || left.corrections.len() >= rows);
    assert!(
        right.corrections.is_empty() || right.corrections.len() >= columns.next_multiple_of(LINE)
    );
    assert!(!method.is_paired || panels.words % 2 == 0);

    let abilities = kernels.abilities();
    let lane_bits = abilities.lanes.trailing_zeros();
    let widest = if rows == 1 { MAX_COLUMNS >> lane_bits } else { abilities.tile_vectors() };
    let block_words = match panels.words * panels.segments {
        words if words <= block_words || rows <= PLAIN_ROWS => panels.words,
        words => panels.words.div_ceil(words.div_ceil(block_words)).next_multiple_of(2),
    };
    let mut spill = Spill(MaybeUninit::uninit());
    let mut tile = Tile {
        width: method.width(),
        is_paired: false,
        rows: 0,
        vectors: 0,
        left: left.words.data().as_ptr(),
        left_stride: left.words.stride(),
        left_segment_stride: panels.words,
        right: right.words.as_ptr(),
        panels,
        row_corrections: NO_CORRECTIONS.as_ptr(),
        column_corrections: NO_CORRECTIONS.as_ptr(),
        sums: spill.0.as_mut_ptr().cast(),
        sums_stride: 0,
        accumulates: false,
    };
    let mut column = 0;
    while column < columns {
        let vectors_left = (columns - column + abilities.lanes - 1) >> lane_bits;
        tile.vectors = 1 << vectors_left.min(widest).ilog2();
        let may_pair = method.is_paired && tile.vectors == abilities.tile_vectors();
        let tile_columns = tile.vectors << lane_bits;
        let mut word = 0;
        while word < panels.words {
            tile.panels = Panels { words: block_words.min(panels.words - word), ..panels };
            tile.right = right.words[panels.column_offset(column) + word * panels.step..].as_ptr();
            let mut row = 0;
            while row < rows {
                tile.is_paired = may_pair && rows - row >= PAIRED_ROWS;
                tile.rows = if tile.is_paired { PAIRED_ROWS } else { plain_rows(rows - row) };
                tile.left = left.words.data().as_ptr().wrapping_add(row * tile.left_stride + word);
                // The plain tiles at the edges of a paired product have nothing to correct.
                let is_corrected = word == 0 && tile.is_paired == method.is_paired;
                tile.row_corrections = corrections(left.corrections, row, is_corrected);
                tile.column_corrections = corrections(right.corrections, column, is_corrected);
                let place = Place { row, column, columns: tile_columns, is_first: word == 0 };
                run(kernels, &mut tile, &place, target, &mut spill);
                row += tile.rows;
            }
            word += block_words;
        }
        column += tile_columns;
    }
}

fn plain_rows(remaining: usize) -> usize {
    match remaining {
        // Two tiles of four keep more sums in flight than one of six and one of two.
        4 | 5 | 8 => 4,
        2 | 3 => 2,
        1 => 1,
        _ => PLAIN_ROWS,
    }
}

fn corrections(all: &[i32], index: usize, is_corrected: bool) -> *const i32 {
    if is_corrected && index < all.len() { all[index..].as_ptr() } else { NO_CORRECTIONS.as_ptr() }
}

struct Place {
    row: usize,
    column: usize,
    columns: usize,
    /// Whether this is the first block of the depth.
    is_first: bool,
}

/// Stores straight to the target if the tile has one whole destination, and otherwise spills it.
#[inline(always)]
fn run(
    kernels: &dyn Kernels,
    tile: &mut Tile,
    place: &Place,
    target: &mut Target,
    spill: &mut Spill,
) {
    let Place { row, column, columns, is_first } = *place;
    if target.stride() > MAX_COLUMNS {
        for destination in 0..target.destinations().len() {
            for row in row..row + tile.rows {
                let cells = target.address(destination, row, column);
                (0..=columns / LINE).for_each(|line| prefetch(cells.wrapping_add(line * LINE)));
            }
        }
    }
    match target.destinations() {
        [only]
            if only.update != Update::Subtract
                && row + tile.rows <= only.rows
                && column + columns <= only.columns =>
        {
            tile.accumulates = !is_first || only.update == Update::Add;
            (tile.sums, tile.sums_stride) = (target.address(0, row, column), target.stride());
            kernels.tile(tile);
        }
        _ => {
            tile.accumulates = false;
            (tile.sums, tile.sums_stride) = (spill.0.as_mut_ptr().cast(), columns);
            kernels.tile(tile);
            // SAFETY: The kernel has just written these cells of the spill.
            let sums = unsafe { core::slice::from_raw_parts(tile.sums, tile.rows * columns) };
            kernels.scatter(
                &Block::new(sums, tile.rows, columns, columns),
                target,
                (row, column),
                is_first,
            );
        }
    }
}
