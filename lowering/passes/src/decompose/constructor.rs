//! The constructors, each element from its row and column.

use mnc_ops::family::Constructor;
use mnc_ops::shape::MAX_CONSTRUCTOR_DIMENSION;
use mnc_ops::{Key, Op};
use mnc_primitives::{Bounds, Index, Scalar, Term};

use super::site::Site;
use super::tensor::{Tensor, counters};

pub fn decompose(site: &mut Site, kind: Constructor, op: &Op, operands: &[Tensor]) {
    let (loops, [row, column]) = ([site.result.span(0, -1), site.result.length(-1)], counters());
    let longest = site.bounds(&operands[0]).clamp(&Bounds::new(1, MAX_CONSTRUCTOR_DIMENSION)).high;
    site.compute((&loops, &[]), |b| {
        let given = |position: usize| b.read(operands[position].at(0));
        let (index, diagonal) = (|| b.read(Index::dense(0, &loops)), || b.read(&column - &row));
        match kind {
            Constructor::Zeros => b.read(0),
            Constructor::Ones => b.read(1),
            Constructor::Full => given(2),
            Constructor::Eye => !diagonal(),
            Constructor::Diag => diagonal().select(0, b.read(operands[0].at(&row))),
            Constructor::Range => index().within(&Bounds::new(0, longest - 1)),
            Constructor::Band => {
                ((-diagonal()).greater(given(1)) | diagonal().greater(given(2))).select(0, given(3))
            }
            Constructor::Tridiag => {
                let outside = diagonal().equals(1).select(given(3), 0);
                diagonal().select(diagonal().equals(-1).select(given(1), outside), given(2))
            }
            Constructor::Random => draw(index(), b.read(op.get(Key::Stream))),
        }
    });
}

/// SplitMix64 at this index, modulo 100. The state is held in two's complement.
fn draw<'b>(index: Term<'b>, stream: Term<'b>) -> Term<'b> {
    let shifted =
        |state: Term<'b>, places: u32| (state >> i64::from(places)) & (u64::MAX >> places) as i64;
    let mixed = |state: Term<'b>, places| {
        let state = state.apply(Scalar::Wrap(64));
        state ^ shifted(state, places)
    };
    let state = (index + 1) * 0x9E37_79B9_7F4A_7C15_u64.cast_signed() + stream;
    let state = mixed(state, 30) * 0xBF58_476D_1CE4_E5B9_u64.cast_signed();
    let state = mixed(mixed(state, 27) * 0x94D0_49BB_1331_11EB_u64.cast_signed(), 31);
    let half = shifted(state, 1);
    (half - half / 50 * 50).within(&Bounds::new(0, 49)) * 2 + (state & 1)
}
