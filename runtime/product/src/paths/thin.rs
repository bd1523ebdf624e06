//! Products of one large matrix with a few vectors. They are limited by reading the matrix, so it
//! is read once, in the order in which it is stored.

use super::Output;
use crate::block::{Block, LINE};
use crate::kernels::ADDED_ROWS;
use crate::machine::Machine;
use crate::method::{Bounds, Method, Width};
use crate::packing::Packing;
use crate::prepacked::Prepacked;
use crate::product::{Product, Shape, Side};
use crate::source::{STAGE_WORDS, Source};

/// The dot products that are made at a time.
const DOTS: usize = 32;
/// The sums that are updated together, which with their rows stay in the first two caches.
const MOST_SUMS: usize = 4096;
/// Reading a value from beyond the first cache takes about as long as this many multiply-adds.
const READING_COST: usize = 3;

/// Room for the vectors that are opposite the matrix on `side`.
pub fn scratch_words(shape: Shape, side: Side) -> usize {
    STAGE_WORDS + Packing::widest(Side::Left, shape.depth).size(shape.extent(side.other()))
}

/// The vectors as rows of words of the given width, if they fit it.
fn vectors<'a>(
    machine: &Machine,
    product: &Product<'a>,
    side: Side,
    width: Width,
    scratch: &'a mut [i32],
) -> Option<Block<'a>> {
    let source = match side {
        Side::Left => Source::of(product, Side::Right).transposed(),
        Side::Right => Source::of(product, Side::Left),
    };
    let packing =
        Packing::new(Method::new(width, [Bounds::ZERO; 2], false), Side::Left, product.depth);
    let (stage, buffer) = scratch.split_at_mut(STAGE_WORDS);
    let packed = packing.pack(machine.kernels, &source, (0, source.rows), buffer, stage).ok()?;
    Some(packed.left(source.rows, packing.words).words)
}

/// The left operand's prepacked 16-bit rows, which halve the reading.
pub fn narrow_matrix<'a>(product: &Product<'a>, side: Side) -> Option<Block<'a>> {
    let Side::Left = side else { return None };
    let packing =
        Packing::new(Method::new(Width::Bits16, [Bounds::ZERO; 2], false), side, product.depth);
    Some(Prepacked::of(product, side)?.section(&packing)?.left(product.rows, packing.words).words)
}

/// The matrix on `side` is stored with its depth along the rows.
pub fn dot_rows(machine: &Machine, product: &Product, side: Side, output: Output) {
    let Output { target, epilogue, mut scratch } = output;
    let (shape, extent) = (product.shape(), product.extent(side));
    let scratch = scratch.take(scratch_words(shape, side));
    let narrow = narrow_matrix(product, side).and_then(|matrix| {
        Some((matrix, vectors(machine, product, side, Width::Bits16, scratch)?))
    });
    let (width, matrix, vectors) = match narrow {
        Some((matrix, vectors)) => (Width::Bits16, matrix, vectors),
        None => {
            let matrix = Block::new(product.operand(side).data, extent, shape.depth, shape.depth);
            (
                Width::Bits32,
                matrix,
                vectors(machine, product, side, Width::Bits32, scratch).unwrap_or(Block::EMPTY),
            )
        }
    };
    let team = machine.team(matrix.rows() * matrix.columns() * (READING_COST + vectors.rows() - 1));
    let share =
        if team.size == 1 { extent } else { extent.div_ceil(4 * team.size).next_multiple_of(4) };
    // Later vectors find these rows in the first caches.
    let at_once = if vectors.rows() == 1 {
        DOTS
    } else {
        (MOST_SUMS / matrix.columns()).clamp(4, DOTS) / 4 * 4
    };
    let pieces = match side {
        Side::Left => target.pieces(share, usize::MAX),
        Side::Right => target.pieces(usize::MAX, share),
    };
    team.share(pieces, &mut [], 0, |mut piece, _| {
        let matrix = matrix.window(piece.row + piece.column, 0, share, usize::MAX);
        let mut dots = [0; DOTS];
        for first in (0..matrix.rows()).step_by(at_once) {
            let rows = matrix.window(first, 0, at_once, usize::MAX);
            for vector in 0..vectors.rows() {
                let dots = &mut dots[..rows.rows()];
                machine.kernels.dot_rows(&rows, vectors.row(vector), width, dots);
                match side {
                    Side::Left => (first..)
                        .zip(dots)
                        .for_each(|(row, dot)| piece.target.row(0, row)[vector] = *dot),
                    Side::Right => {
                        piece.target.row(0, vector)[first..][..dots.len()].copy_from_slice(dots)
                    }
                }
            }
        }
        piece.target.finish(epilogue);
    });
}

/// The matrix on `side` is stored with its depth down the columns. On the left it meets one vector.
pub fn add_rows(machine: &Machine, product: &Product, side: Side, output: Output) {
    let Output { target, epilogue, mut scratch } = output;
    let (shape, extent) = (product.shape(), product.extent(side));
    let scratch = scratch.take(scratch_words(shape, side));
    let matrix = Block::new(product.operand(side).data, shape.depth, extent, extent);
    let vectors = vectors(machine, product, side, Width::Bits32, scratch).unwrap_or(Block::EMPTY);
    let team = machine.team(shape.depth * extent * (READING_COST + vectors.rows() - 1));
    let share = super::blocked::even_strip(extent, MOST_SUMS, LINE, team.size);
    let target = if let Side::Left = side { target.into_one_row() } else { target };
    team.share(target.pieces(usize::MAX, share), &mut [], 0, |mut piece, _| {
        (0..vectors.rows()).for_each(|vector| piece.target.row(0, vector).fill(0));
        for first in (0..shape.depth).step_by(ADDED_ROWS) {
            let rows = matrix.window(first, piece.column, ADDED_ROWS, share);
            for vector in 0..vectors.rows() {
                let rest = &vectors.row(vector)[first..];
                let padded = || core::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
                let factors = rest.first_chunk().copied().unwrap_or_else(padded);
                machine.kernels.add_rows(&rows, &factors, piece.target.row(0, vector));
            }
        }
        piece.target.finish(epilogue);
    });
}
