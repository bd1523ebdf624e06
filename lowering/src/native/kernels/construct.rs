//! The constructors, each element from its row and column.
//!
//! The items are the result's elements. The buffers are the result and the operands after the
//! sizes, and the words are the columns and the stream of `random`.

use mnc_ops::OpKind;

use super::body::Body;
use crate::native::emit::{Ty, Val};

pub fn construct<'b>(body: &Body<'b>, kind: OpKind) {
    let (b, [columns, stream]) = (body.b, body.word_list());
    body.rows(columns, |row, range| {
        let index = if kind == OpKind::Diag { row } else { b.index(0) };
        let given =
            Vec::from_iter(body.buffers[1..].iter().map(|buffer| buffer.at(index).read(Ty::I32)));
        body.sweep(body.lanes, range, |span| {
            let column = body.positions(span);
            let (span, diagonal) = (span.shifted(row * columns), column - row.to_int(32));
            let on = |offset: i64, value: Val<'b>| diagonal.eq(offset).select(value, 0);
            let element = match kind {
                OpKind::Zeros => b.constant(Ty::I32, 0),
                OpKind::Ones => b.constant(Ty::I32, 1),
                OpKind::Full => given[0],
                OpKind::Eye => on(0, b.constant(Ty::I32, 1)),
                OpKind::Diag => on(0, given[0]),
                OpKind::Range => column,
                OpKind::Band => {
                    ((-diagonal).le(given[0]) & diagonal.le(given[1])).select(given[2], 0)
                }
                OpKind::Tridiag => on(-1, given[0]) | on(0, given[1]) | on(1, given[2]),
                OpKind::Random => draw(stream, body.positions(span)),
                _ => unreachable!("{} is not a constructor", kind.name()),
            };
            body.store(span, element);
        });
    });
}

/// SplitMix64 at the element's index, modulo 100.
fn draw<'b>(stream: Val<'b>, index: Val<'b>) -> Val<'b> {
    let mixed = |state: Val<'b>, shift: i64| state ^ state.unsigned_shr(shift);
    let state = (index.to_unsigned(64) + 1) * 0x9E37_79B9_7F4A_7C15_u64.cast_signed() + stream;
    let state = mixed(state, 30) * 0xBF58_476D_1CE4_E5B9_u64.cast_signed();
    let state = mixed(mixed(state, 27) * 0x94D0_49BB_1331_11EB_u64.cast_signed(), 31);
    (state - state.unsigned_div(100) * 100).to_int(32)
}
