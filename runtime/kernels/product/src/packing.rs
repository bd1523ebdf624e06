//! The packed form of an operand, which is the same for every instruction set.
//!
//! The left operand is rows of words. The right one is panels of `LINE` columns, a word of each
//! column to a cache line. The corrections follow. An operand's *extent* is the rows of the left
//! or the columns of the right.

use crate::block::{Block, LINE, LeftWords, Panels, RightWords, padded_stride};
use crate::kernels::Kernels;
use crate::method::{Bounds, Encoding, Method, Width};
use crate::parallel::{Locked, Team};
use crate::product::Side;
use crate::scratch::whole_lines;
use crate::source::{Source, Window};

/// The rows or columns that are packed at a time, so that their corrections find them in cache.
const MOST_SHARE: usize = 256;

#[derive(Clone, Copy)]
pub struct Packing {
    pub side: Side,
    pub encoding: Encoding,
    /// The words in a row or column.
    pub words: usize,
    pub has_corrections: bool,
}

/// A packed operand, or a left operand that is read in place.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    words: &'a [i32],
    row_stride: usize,
    corrections: &'a [i32],
}

/// Some values of this side did not fit the encoding that was tried.
#[derive(Clone, Copy)]
pub struct TooWide {
    pub side: Side,
    pub seen: Bounds,
}

impl TooWide {
    pub fn check(side: Side, encoding: Encoding, seen: Bounds) -> Result<(), TooWide> {
        if encoding.capacity.contains(seen) { Ok(()) } else { Err(TooWide { side, seen }) }
    }
}

impl Packing {
    pub fn new(method: Method, side: Side, depth: usize) -> Packing {
        let (words, has_corrections) = (method.words(depth), method.needs_corrections(side));
        Packing { side, encoding: method.encoding(side), words, has_corrections }
    }

    /// The packing that takes the most room.
    pub fn widest(side: Side, depth: usize) -> Packing {
        Packing::new(Method::plain(), side, depth.next_multiple_of(2))
    }

    /// The words that `extent` rows or columns take, with room for their corrections.
    pub fn size(&self, extent: usize) -> usize {
        self.words_size(extent) + whole_lines(extent)
    }

    fn words_size(&self, extent: usize) -> usize {
        match self.side {
            Side::Left => extent * padded_stride(self.words),
            Side::Right => extent.div_ceil(LINE) * Panels::packed(self.words).panel_stride,
        }
    }

    /// Reads what `pack` wrote.
    pub fn view<'a>(&self, buffer: &'a [i32], extent: usize) -> Packed<'a> {
        let (words, corrections) = buffer[..self.size(extent)].split_at(self.words_size(extent));
        let corrections = if self.has_corrections { corrections } else { &[] };
        Packed { words, row_stride: padded_stride(self.words), corrections }
    }

    /// Contiguous rows of 32-bit values are packed already.
    pub fn in_place<'a>(&self, source: &Source<'a>) -> Option<Block<'a>> {
        let is_plain = matches!(self.side, Side::Left) && self.encoding.width == Width::Bits32;
        source.as_block().filter(|block| {
            is_plain && block.stride() == self.words && block.columns() == self.words
        })
    }

    /// Packs `extent` rows or columns from `first` on.
    pub fn pack<'a>(
        &self,
        kernels: &dyn Kernels,
        source: &Source<'a>,
        (first, extent): (usize, usize),
        buffer: &'a mut [i32],
        stage: &mut [i32],
    ) -> Result<Packed<'a>, TooWide> {
        let (words, corrections) = buffer.split_at_mut(self.words_size(extent));
        let bounds = self.fill(kernels, source, (first, extent), (words, corrections), stage);
        self.finish(source, (first, extent), buffer, bounds)
    }

    /// Packs a whole operand with a team, whose members each have `room` words that start with a
    /// stage.
    pub fn pack_together<'a>(
        &self,
        kernels: &dyn Kernels,
        source: &Source<'a>,
        buffer: &'a mut [i32],
        team: Team,
        (rooms, room): (&mut [i32], usize),
    ) -> Result<Packed<'a>, TooWide> {
        let extent = match self.side {
            Side::Left => source.rows,
            Side::Right => source.columns,
        };
        let share = whole_lines(extent.div_ceil(team.size)).min(MOST_SHARE);
        let (words, corrections) = buffer.split_at_mut(self.words_size(extent));
        let shares = words.chunks_mut(self.words_size(share)).zip(corrections.chunks_mut(share));
        let bounds = Locked::new(Bounds::ZERO);
        team.share(shares.enumerate(), rooms, room, |(index, buffers), stage| {
            let first = index * share;
            let seen =
                self.fill(kernels, source, (first, share.min(extent - first)), buffers, stage);
            bounds.with(|bounds| *bounds = bounds.union(seen));
        });
        self.finish(source, (0, extent), buffer, bounds.into_inner())
    }

    fn finish<'a>(
        &self,
        source: &Source<'a>,
        (first, extent): (usize, usize),
        buffer: &'a [i32],
        bounds: Bounds,
    ) -> Result<Packed<'a>, TooWide> {
        let mut packed = self.view(buffer, extent);
        if let Some(block) = self.in_place(source) {
            (packed.words, packed.row_stride) = (&block.data()[first * self.words..], self.words);
        }
        TooWide::check(self.side, self.encoding, bounds).map(|()| packed)
    }

    /// Writes the words and their corrections, and returns the bounds of what it narrowed.
    pub fn fill(
        &self,
        kernels: &dyn Kernels,
        source: &Source,
        (first, extent): (usize, usize),
        (words, corrections): (&mut [i32], &mut [i32]),
        stage: &mut [i32],
    ) -> Bounds {
        let (encoding, width) = (self.encoding, self.encoding.width);
        let mut bounds = Bounds::ZERO;
        match self.side {
            Side::Left => {
                let stride = padded_stride(self.words);
                let rows = match self.in_place(source) {
                    Some(block) => block.window(first, 0, extent, self.words),
                    None => {
                        let window =
                            Window { row: first, column: 0, rows: extent, columns: source.columns };
                        source.visit(kernels, window, stage, &mut |row, column, block| {
                            let to = &mut words[row * stride + width.words(column)..];
                            bounds = bounds.union(kernels.narrow_rows(block, encoding, to, stride));
                        });
                        Block::new(words, extent, self.words, stride)
                    }
                };
                if self.has_corrections {
                    kernels.row_corrections(&rows, encoding, corrections);
                }
            }
            Side::Right => {
                let panels = Panels::packed(self.words);
                let window = Window { row: 0, column: first, rows: source.rows, columns: extent };
                source.visit(kernels, window, stage, &mut |row, column, block| {
                    let (word, is_last) = (width.words(row), row + block.rows() == source.rows);
                    let count = if is_last { self.words - word } else { width.words(block.rows()) };
                    let to = &mut words[panels.column_offset(column) + word * LINE..];
                    bounds = bounds.union(kernels.narrow_panels(
                        block,
                        encoding,
                        to,
                        &Panels { words: count, ..panels },
                    ));
                });
                if self.has_corrections {
                    let right = RightWords { words, panels, corrections: &[] };
                    kernels.column_corrections(
                        &right,
                        width,
                        &mut corrections[..whole_lines(extent)],
                    );
                }
            }
        }
        bounds
    }
}

impl<'a> Packed<'a> {
    pub fn left(self, rows: usize, words: usize) -> LeftWords<'a> {
        LeftWords {
            words: Block::new(self.words, rows, words, self.row_stride),
            corrections: self.corrections,
        }
    }

    pub fn right(self, words: usize) -> RightWords<'a> {
        RightWords {
            words: self.words,
            panels: Panels::packed(words),
            corrections: self.corrections,
        }
    }

    /// Drops the rows or columns before `first`, which for columns starts a panel.
    pub fn skip(self, packing: &Packing, first: usize) -> Packed<'a> {
        let corrections = self.corrections.get(first..).unwrap_or_default();
        Packed { words: &self.words[packing.words_size(first)..], corrections, ..self }
    }
}
