//! The general product. One operand is packed whole and shared. The other is cut into strips, and
//! each task packs a strip, multiplies it and finishes that part of the result.
//!
//! A strip whose values turn out too wide has written nothing yet. It waits for another round with
//! a wider method, and the strips that are done stay done.

use super::Output;
use crate::block::{LINE, LeftWords, RightWords};
use crate::kernels::{Kernels, ROW_GRAIN, sweep, tile_rows};
use crate::knowledge::Knowledge;
use crate::machine::{Machine, Tuning, speed};
use crate::method::{Method, Width};
use crate::packing::{Packed, Packing, TooWide};
use crate::parallel::{Locked, Team};
use crate::product::{Epilogue, Shape, Side};
use crate::scratch::{Scratch, whole_lines};
use crate::source::{STAGE_WORDS, Source};
use crate::target::{Piece, Target};

/// A whole number of tiles on every machine.
pub const COLUMN_GRAIN: usize = 64;
const LEAST_STRIP_ROWS: usize = 4 * ROW_GRAIN;
const MOST_STRIP_ROWS: usize = 16 * ROW_GRAIN;
const MOST_STRIP_COLUMNS: usize = 16 * COLUMN_GRAIN;
/// Enough for a faster thread to take over some of a slower one's work.
const STRIPS_A_THREAD: usize = 4;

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

/// How the result is cut up. It stays the same from round to round.
#[derive(Clone, Copy)]
struct Strips<'a> {
    side: Side,
    length: usize,
    team: Team<'a>,
}

impl<'a> Strips<'a> {
    fn new(machine: &Machine<'a>, shape: Shape, method: Method) -> Strips<'a> {
        let (side, extent) = (strip_side(shape), shape.extent(strip_side(shape)));
        let team = machine.team(shape.work() / speed(machine.kernels.abilities(), method.width()));
        let (grain, shortest) = match side {
            Side::Left => (tile_rows(method), 2 * ROW_GRAIN),
            Side::Right => (COLUMN_GRAIN, 2 * COLUMN_GRAIN),
        };
        let mut longest = longest_strip(side, method.words(shape.depth), machine.tuning);
        if team.size > 1 {
            longest = longest.min(
                extent
                    .div_ceil(STRIPS_A_THREAD * team.size)
                    .next_multiple_of(shortest / 2)
                    .max(shortest),
            );
        }
        let length = even_strip(extent, longest, grain, team.size);
        Strips { side, length, team: team.at_most(extent.div_ceil(length)) }
    }
}

/// One attempt at the strips that are not done.
struct Round<'a> {
    machine: &'a Machine<'a>,
    shape: Shape,
    sources: &'a [Source<'a>; 2],
    knowledge: &'a Knowledge<'a>,
    method: Method,
    strips: Strips<'a>,
    epilogue: Option<Epilogue<'a>>,
}

pub fn multiply(
    machine: &Machine,
    sources: &[Source; 2],
    mut knowledge: Knowledge,
    output: Output,
) {
    let Output { mut target, epilogue, mut scratch } = output;
    let shape = Shape { rows: target.rows(), depth: sources[0].columns, columns: target.columns() };
    let choose = |knowledge: &Knowledge| {
        knowledge.method(shape, machine.kernels.abilities(), machine.tuning)
    };
    let mut method = choose(&knowledge);
    let strips = Strips::new(machine, shape, method);
    let is_done = scratch.take(shape.extent(strips.side).div_ceil(strips.length));
    is_done.fill(0);
    loop {
        let round =
            Round { machine, shape, sources, knowledge: &knowledge, method, strips, epilogue };
        let Err(too_wide) = round.run(target.reborrow(), is_done, scratch.reborrow()) else {
            return;
        };
        knowledge.widen(too_wide);
        method = choose(&knowledge);
    }
}

impl Round<'_> {
    fn run(
        &self,
        target: Target,
        is_done: &mut [i32],
        mut scratch: Scratch,
    ) -> Result<(), TooWide> {
        let Strips { side, length, team } = self.strips;
        let [packing, shared_packing] =
            [side, side.other()].map(|side| Packing::new(self.method, side, self.shape.depth));
        let room = STAGE_WORDS + packing.size(length);
        let rooms = scratch.take(team.size * room);
        let shared = match self.knowledge.section(&shared_packing) {
            Some(section) => section,
            None => {
                let buffer = scratch.take(shared_packing.size(self.shape.extent(side.other())));
                let source = &self.sources[side.other() as usize];
                shared_packing.pack_together(
                    self.machine.kernels,
                    source,
                    buffer,
                    team,
                    (rooms, room),
                )?
            }
        };
        let pieces = match side {
            Side::Left => target.pieces(length, usize::MAX),
            Side::Right => target.pieces(usize::MAX, length),
        };
        let waiting = pieces.zip(is_done).filter(|(_, is_done)| **is_done == 0);
        let outcome = Locked::new(Ok(()));
        team.share(waiting, rooms, room, |(piece, is_done), room| {
            match self.run_strip(&packing, shared, piece, room) {
                Ok(()) => *is_done = 1,
                // Any one failure widens the method, and there are only a few methods.
                Err(too_wide) => outcome.with(|outcome| *outcome = Err(too_wide)),
            }
        });
        outcome.into_inner()
    }

    fn run_strip(
        &self,
        packing: &Packing,
        shared: Packed,
        piece: Piece,
        room: &mut [i32],
    ) -> Result<(), TooWide> {
        let (stage, buffer) = room.split_at_mut(STAGE_WORDS);
        let rows = piece.target.rows();
        let span = match packing.side {
            Side::Left => (piece.row, rows),
            Side::Right => (piece.column, piece.target.columns()),
        };
        let Machine { kernels, tuning, .. } = *self.machine;
        let strip = match self.knowledge.section(packing) {
            Some(whole) => whole.skip(packing, span.0),
            None => {
                packing.pack(kernels, &self.sources[packing.side as usize], span, buffer, stage)?
            }
        };
        let (left, right) =
            if let Side::Left = packing.side { (strip, shared) } else { (shared, strip) };
        let (left, right) = (left.left(rows, packing.words), right.right(packing.words));
        finish_piece(kernels, tuning, self.method, (&left, &right), piece.target, self.epilogue);
        Ok(())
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
