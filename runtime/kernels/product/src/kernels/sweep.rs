//! Covers a target with tiles. The bounds checks here are what make the micro-kernel safe.

use core::ptr;

use super::Kernels;
use super::tile::{MAX_COLUMNS, PAIRED_ROWS, PLAIN_ROWS, Stack, has_shape};
use crate::block::{Block, LINE, LeftWords, Panels, RightWords};
use crate::method::Method;
use crate::simd::Abilities;
use crate::target::{Target, Update};

/// A whole number of tiles of either height.
pub const ROW_GRAIN: usize = 12;
const SPILL_WORDS: usize = PLAIN_ROWS * MAX_COLUMNS;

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
    let widest = if rows == 1 { abilities.lone_row_vectors() } else { abilities.tile_vectors() };
    let block_words = match panels.words * panels.segments {
        words if words <= block_words || rows <= PLAIN_ROWS => panels.words,
        words => panels.words.div_ceil(words.div_ceil(block_words)).next_multiple_of(2),
    };
    let mut stack = Stack {
        width: method.width(),
        is_paired: false,
        count: 0,
        rows: 0,
        vectors: 0,
        left: ptr::null(),
        left_stride: left.words.stride(),
        left_segment_stride: panels.words,
        right: ptr::null(),
        panels,
        row_corrections: ptr::null(),
        column_corrections: ptr::null(),
        outputs: [(ptr::null_mut(), Update::Overwrite); 4],
        output_count: 0,
        output_stride: 0,
    };
    let mut column = 0;
    while column < columns {
        let vectors_left = (columns - column + abilities.lanes - 1) >> lane_bits;
        stack.vectors = 1 << vectors_left.min(widest).ilog2();
        let may_pair = method.is_paired && stack.vectors == abilities.tile_vectors();
        let tile_columns = stack.vectors << lane_bits;
        let whole_rows = target.whole_rows(column + tile_columns);
        let mut word = 0;
        while word < panels.words {
            stack.panels = Panels { words: block_words.min(panels.words - word), ..panels };
            stack.right = right.words[panels.column_offset(column) + word * panels.step..].as_ptr();
            let mut row = 0;
            while row < rows {
                let is_whole = row < whole_rows;
                let available = if is_whole {
                    whole_rows - row
                } else {
                    (rows - row).min(SPILL_WORDS >> tile_columns.ilog2())
                };
                stack.is_paired = may_pair && available >= PAIRED_ROWS;
                (stack.count, stack.rows) = if stack.is_paired {
                    (available / PAIRED_ROWS, PAIRED_ROWS)
                } else {
                    plain_tiles(abilities, available, stack.vectors)
                };
                stack.left = left.words.data()[row * stack.left_stride + word..].as_ptr();
                // The plain tiles at the edges of a paired product have nothing to correct.
                let is_corrected = word == 0 && stack.is_paired == method.is_paired;
                stack.row_corrections = corrections(left.corrections, row, is_corrected);
                stack.column_corrections = corrections(right.corrections, column, is_corrected);
                if is_whole {
                    run_in_place(kernels, &mut stack, target, (row, column), word == 0);
                } else {
                    run_spilled(
                        kernels,
                        &mut stack,
                        tile_columns,
                        target,
                        (row, column),
                        word == 0,
                    );
                }
                row += stack.count * stack.rows;
            }
            word += block_words;
        }
        column += tile_columns;
    }
}

/// The count and height of the next tiles.
fn plain_tiles(abilities: Abilities, rows: usize, vectors: usize) -> (usize, usize) {
    let has = |rows: usize| has_shape(abilities, rows, vectors);
    match rows {
        4 | 5 | 8 if has(4) => (rows / 4, 4),
        2 | 3 if has(2) => (1, 2),
        ..PLAIN_ROWS => (rows, 1),
        // Two tiles of four keep more sums in flight than one of six and one of two.
        _ => (rows / PLAIN_ROWS - usize::from(rows % PLAIN_ROWS == 2 && has(4)), PLAIN_ROWS),
    }
}

fn corrections(all: &[i32], index: usize, is_corrected: bool) -> *const i32 {
    if is_corrected && index < all.len() { all[index..].as_ptr() } else { ptr::null() }
}

#[inline(always)]
fn run_in_place(
    kernels: &dyn Kernels,
    stack: &mut Stack,
    target: &Target,
    (row, column): (usize, usize),
    is_first: bool,
) {
    for (index, destination) in target.destinations().iter().enumerate() {
        stack.outputs[index] =
            (target.address(index, row, column), destination.update.at_depth(is_first));
    }
    (stack.output_count, stack.output_stride) = (target.destinations().len(), target.stride());
    kernels.tiles(stack);
}

/// Tiles that overhang a destination go through a small buffer.
#[inline(never)]
fn run_spilled(
    kernels: &dyn Kernels,
    stack: &mut Stack,
    columns: usize,
    target: &mut Target,
    at: (usize, usize),
    is_first: bool,
) {
    #[repr(align(64))]
    struct Spill([i32; SPILL_WORDS]);

    let mut spill = Spill([0; SPILL_WORDS]);
    stack.outputs[0] = (spill.0.as_mut_ptr(), Update::Overwrite);
    (stack.output_count, stack.output_stride) = (1, columns);
    kernels.tiles(stack);
    kernels.scatter(
        &Block::new(&spill.0, stack.count * stack.rows, columns, columns),
        target,
        at,
        is_first,
    );
}
