//! The generated matrix product, and determinants.

use mnc_ops::OpKind;
use mnc_ops::shape::MAX_DETERMINANT_SIDE;
use mnc_runtime::abi::EXACT_LIMBS;

use super::body::{Body, Span};
use crate::native::emit::{Ty, Val};

/// A register tile of several rows, which share each load from the right operand.
///
/// The items are the rows. The buffers are the result and the operands, and the words are the
/// depth, the columns and the rows.
pub fn matmul<'b>(body: &Body<'b>, [left_bits, right_bits]: [u32; 2]) {
    let (b, [_, left, right], [depth, columns, all_rows]) =
        (body.b, body.buffer_list(), body.word_list());
    let height =
        if body.lanes == 1 { 1 } else { all_rows.known.map_or(4, |rows| rows.clamp(1, 4)) };
    let is_narrow = columns.known.is_some_and(|columns| columns <= body.lanes.into());
    let lanes = body.registers(if is_narrow { 1 } else { 2 });
    let bits = body.working_bits(128);
    b.each(body.range, height, |top| {
        // A tile that overhangs repeats the last row, which stores the same elements again.
        let rows = Vec::from_iter((0..height).map(|offset| (top + offset).min(body.range[1] - 1)));
        body.sweep(lanes, [b.index(0), columns], |span| {
            let zeros = vec![b.constant(Ty::int(bits).with_lanes(lanes), 0); rows.len()];
            let sums = b.fold([b.index(0), depth], 1, &zeros, |term, sums| {
                let factors =
                    span.shifted(term * columns).load_narrow(right, right_bits).to_int(bits);
                let product = |row: Val<'b>| {
                    factors
                        * Span::whole(row * depth + term, 1)
                            .load_narrow(left, left_bits)
                            .to_int(bits)
                };
                rows.iter().zip(sums).map(|(&row, &sum)| sum + product(row)).collect()
            });
            rows.iter()
                .zip(sums)
                .for_each(|(&row, sum)| body.store(span.shifted(row * columns), sum));
        });
    });
}

/// Laplace expansion over subsets of the columns. It never divides, so it is exact as it wraps.
///
/// The items are the result's elements. The buffers are the result and the operand, and the
/// word is the operand's side.
pub fn minors<'b>(body: &Body<'b>, kind: OpKind) {
    let (b, operand, [side]) = (body.b, body.buffers[1], body.word_list());
    let ty = Ty::int(body.working_bits(64 * EXACT_LIMBS as u32));
    // By set of columns, the determinant of those columns in as many of the first rows.
    let table = b.local(ty, 1 << MAX_DETERMINANT_SIDE);
    let bit = |position: Val<'b>| b.index(1) << position;
    let skipping =
        |skipped: Val<'b>, position: Val<'b>| position + position.ge(skipped).to_unsigned(64);
    let signed = |parity: Val<'b>, value: Val<'b>| (parity & 1).eq(0).select(value, -value);
    b.each(body.range, 1, |item| {
        let (size, skipped_row, skipped_column) = if kind == OpKind::Adjugate {
            (side - 1, item % side, item / side)
        } else {
            (side, side, side)
        };
        table.write(b.constant(ty, 1));
        b.each([b.index(1), bit(size)], 1, |set| {
            let row = skipping(skipped_row, set.count_ones() - 1);
            let sum = b.accumulate([b.index(0), size], b.constant(ty, 0), |column, sum| {
                let expanded = || {
                    let element =
                        operand.at(row * side + skipping(skipped_column, column)).read(Ty::I32);
                    let term =
                        element.to_int(ty.bits()) * table.offset(ty, set ^ bit(column)).read(ty);
                    sum + signed((set >> (column + 1)).count_ones(), term)
                };
                b.either((set & bit(column)).ne(0), expanded, || sum)
            });
            table.offset(ty, set).write(sum);
        });
        body.store_one(
            item,
            signed(skipped_row + skipped_column, table.offset(ty, bit(size) - 1).read(ty)),
        );
    });
}
