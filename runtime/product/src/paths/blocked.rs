//! The general product. One operand is packed whole and shared. The other is cut into strips, and
//! each task packs a strip, multiplies it and finishes that part of the result.
//!
//! A strip whose values turn out too wide has written nothing yet. It waits for another round with
//! a wider method, and the strips that are done stay done.

use super::Output;
use crate::block::{LINE, LeftWords, RightWords};
use crate::kernels::{Kernels, ROW_GRAIN, sweep, tile_rows};
use crate::machine::{Machine, Tuning, speed};
use crate::method::{Method, Width};
use crate::packing::{Packed, Packing};
use crate::parallel::Locked;
use crate::plan::Knowledge;
use crate::product::{Epilogue, Shape, Side};
use crate::scratch::whole_lines;
use crate::source::{STAGE_WORDS, Source};
use crate::target::Target;

/// A whole number of tiles on every machine.
pub const COLUMN_GRAIN: usize = 64;
const LEAST_STRIP_ROWS: usize = 4 * ROW_GRAIN;
const MOST_STRIP_ROWS: usize = 16 * ROW_GRAIN;
const MOST_STRIP_COLUMNS: usize = 16 * COLUMN_GRAIN;

/// Strips of rows give the epilogue the longest runs, so only a wide product is cut the other way.
fn strip_side(shape: Shape) -> Side {
    if shape.columns > 2 * shape.rows { Side::Right } else { Side::Left }
}

/// The most rows or columns of `words` words that a strip should hold.
pub fn longest_strip(side: Side, words: usize, tuning: &Tuning) -> usize {
    let fitting = tuning.strip_words / words;
    match side {
        Side::Left => (fitting / ROW_GRAIN * ROW_GRAIN).clamp(LEAST_STRIP_ROWS, MOST_STRIP_ROWS),
        Side::Right => {
            (fitting / COLUMN_GRAIN * COLUMN_GRAIN).clamp(COLUMN_GRAIN, MOST_STRIP_COLUMNS)
        }
    }
}

/// Cuts `extent` into near-equal strips, the same number for each thread.
pub fn even_strip(extent: usize, longest: usize, grain: usize, threads: usize) -> usize {
    if threads == 1 && extent <= longest {
        return extent;
    }
    let strips = extent.div_ceil(longest).next_multiple_of(threads);
    extent.div_ceil(strips).next_multiple_of(grain).min(extent)
}

pub fn scratch_words(shape: Shape, tuning: &Tuning, threads: usize) -> usize {
    let side = strip_side(shape);
    let extent = shape.extent(side);
    let threads = threads.min(most_strips(extent));
    let longest = longest_strip(side, Width::Bits8.words(shape.depth), tuning).min(extent);
    // The strips in use at once cover the operand at most twice.
    let strips = Packing::widest(side, shape.depth);
    let strips = (threads * strips.size(longest)).min(2 * strips.size(extent) + threads * LINE);
    let shared = Packing::widest(side.other(), shape.depth).size(shape.extent(side.other()));
    whole_lines(most_strips(extent)) + threads * STAGE_WORDS + strips + shared
}

/// No tile that sets the grain of a strip is lower than four rows.
fn most_strips(extent: usize) -> usize {
    extent.div_ceil(4)
}

pub fn multiply(
    machine: &Machine,
    sources: &[Source; 2],
    mut knowledge: Knowledge,
    output: Output,
) {
    let Output { mut target, epilogue, mut scratch } = output;
    let (kernels, tuning, abilities) =
        (machine.kernels, machine.tuning, machine.kernels.abilities());
    let shape = Shape { rows: target.rows(), depth: sources[0].columns, columns: target.columns() };
    let (side, shared_side) = (strip_side(shape), strip_side(shape).other());
    let mut method = knowledge.method(shape, abilities, tuning);

    let team = machine.team(shape.work() / speed(abilities, method.width()));
    let longest = longest_strip(side, method.words(shape.depth), tuning);
    let (strip, piece) = match side {
        Side::Left => {
            let strip = even_strip(shape.rows, longest, tile_rows(method), team.size);
            (strip, (strip, shape.columns))
        }
        Side::Right => {
            let strip = even_strip(shape.columns, longest, COLUMN_GRAIN, team.size);
            (strip, (shape.rows, strip))
        }
    };
    let strips = shape.extent(side).div_ceil(strip);
    let team = team.at_most(strips);
    let is_done = scratch.take(strips);
    is_done.fill(0);

    loop {
        let (packing, shared_packing) = (
            Packing::new(method, side, shape.depth),
            Packing::new(method, shared_side, shape.depth),
        );
        let section = |packing: &Packing| {
            knowledge.prepacked[packing.side as usize].as_ref()?.section(packing)
        };
        let mut scratch = scratch.reborrow();
        let room = STAGE_WORDS + packing.size(strip);
        let rooms = scratch.take(team.size * room);
        let shared = section(&shared_packing).map(Ok).unwrap_or_else(|| {
            let buffer = scratch.take(shared_packing.size(shape.extent(shared_side)));
            shared_packing.pack_together(
                kernels,
                &sources[shared_side as usize],
                buffer,
                team,
                (rooms, room),
            )
        });
        let (failed_side, seen) = match shared {
            Err(seen) => (shared_side, seen),
            Ok(shared) => {
                let (prepacked, too_wide) = (section(&packing), Locked::new(None));
                let pieces = target.reborrow().pieces(piece.0, piece.1).zip(&mut *is_done);
                team.share(
                    pieces.filter(|(_, is_done)| **is_done == 0),
                    rooms,
                    room,
                    |(piece, is_done), room| {
                        let (stage, buffer) = room.split_at_mut(STAGE_WORDS);
                        let (rows, columns) = (piece.target.rows(), piece.target.columns());
                        let span = if let Side::Left = side {
                            (piece.row, rows)
                        } else {
                            (piece.column, columns)
                        };
                        let strip = match prepacked {
                            Some(whole) => Ok(whole.skip(&packing, span.0)),
                            None => {
                                packing.pack(kernels, &sources[side as usize], span, buffer, stage)
                            }
                        };
                        match strip {
                            Ok(strip) => {
                                let [left, right]: [Packed; 2] = if let Side::Left = side {
                                    [strip, shared]
                                } else {
                                    [shared, strip]
                                };
                                let (left, right) =
                                    (left.left(rows, packing.words), right.right(packing.words));
                                finish_piece(
                                    kernels,
                                    tuning,
                                    method,
                                    (&left, &right),
                                    piece.target,
                                    epilogue,
                                );
                                *is_done = 1;
                            }
                            Err(seen) => {
                                too_wide.with(|all| *all = Some(seen.union(all.unwrap_or(seen))))
                            }
                        }
                    },
                );
                let Some(seen) = too_wide.into_inner() else { return };
                (side, seen)
            }
        };
        knowledge.widen(failed_side, seen);
        method = knowledge.method(shape, abilities, tuning);
    }
}

/// Multiplies a strip's worth of rows at a time, and hands each to the epilogue.
pub fn finish_piece(
    kernels: &dyn Kernels,
    tuning: &Tuning,
    method: Method,
    (left, right): (&LeftWords, &RightWords),
    mut target: Target,
    epilogue: Option<Epilogue>,
) {
    let finish = |left: &LeftWords, target: &mut Target| {
        sweep(kernels, method, left, right, target, tuning.block_words);
        target.finish(epilogue);
    };
    if target.rows() <= LEAST_STRIP_ROWS {
        return finish(left, &mut target);
    }
    let longest = longest_strip(Side::Left, left.words.columns(), tuning);
    let rows = even_strip(target.rows(), longest, tile_rows(method), 1);
    for mut piece in target.pieces(rows, usize::MAX) {
        finish(&left.skip_rows(piece.row), &mut piece.target);
    }
}
