//! Ops that only move elements. The buffers are the result and the operand.

use super::body::{Body, Span};
use crate::native::emit::{Ty, Val};

/// Copies one run from each row of the operand into the same row of the result.
///
/// The items are the elements copied. The words are the run's length, then the length of a row
/// and the run's start in it, for the operand and for the result.
pub fn copy(body: &Body) {
    let [run, source_row, source_start, target_row, target_start] = body.word_list();
    body.rows(run, |row, columns| {
        body.sweep(body.lanes, columns, |span| {
            let elements = span.shifted(row * source_row + source_start).load(body.buffers[1]);
            body.store(span.shifted(row * target_row + target_start), elements);
        });
    });
}

/// Turns square tiles over in registers.
///
/// The items are the operand's rows, and the words are its rows and its columns.
pub fn transpose<'b>(body: &Body<'b>) {
    /// Rows taken together, so that each row of the result gets whole cache lines.
    const BAND: i64 = 64;
    let (b, operand, [rows, columns]) = (body.b, body.buffers[1], body.word_list());
    let side = body.lanes.min(8);
    let step = i64::from(side);
    let one_by_one = |row_range, column_range| {
        b.each(column_range, 1, |column| {
            b.each(row_range, 1, |row| {
                body.store_one(
                    column * rows + row,
                    operand.at(row * columns + column).read(Ty::I32),
                )
            })
        })
    };
    b.each(body.range, BAND, |top| {
        let bottom = (top + BAND).min(body.range[1]);
        let (tiled_bottom, tiled_right) = (top + ((bottom - top) & -step), columns & -step);
        b.each([b.index(0), tiled_right], step, |column| {
            b.each([top, tiled_bottom], step, |row| {
                let load =
                    |offset| Span::whole((row + offset) * columns + column, side).load(operand);
                for (offset, vector) in (0..step).zip(turned((0..step).map(load).collect())) {
                    body.store(Span::whole((column + offset) * rows + row, side), vector);
                }
            })
        });
        one_by_one([top, tiled_bottom], [tiled_right, columns]);
        one_by_one([tiled_bottom, bottom], [b.index(0), columns]);
    });
}

/// Each round exchanges one bit of the row's number with the same bit of the lane's.
fn turned(mut vectors: Vec<Val>) -> Vec<Val> {
    let side = vectors.len() as u32;
    for bit in (0..side.ilog2()).map(|position| 1 << position) {
        let exchanged = |row: u32| {
            let picks = (0..side)
                .map(|lane| (lane & !bit | row & bit) + if lane & bit == 0 { 0 } else { side });
            vectors[(row & !bit) as usize].shuffle(vectors[(row | bit) as usize], picks)
        };
        vectors = (0..side).map(exchanged).collect();
    }
    vectors
}
