//! Ops that build a tensor from its dimensions.

use mnc_graph::Tensor;
use mnc_ops::family::Constructor;
use mnc_ops::{Key, Op};

use crate::elements::{Elements, Fault};

pub fn compute(
    kind: Constructor,
    op: &Op,
    operands: &[&Tensor],
    result: &mut Elements,
) -> Result<(), Fault> {
    let width = result.length_from_end(0);
    let argument = |position: usize| i128::from(operands[position].data()[0]);
    result.fill(|element| {
        let (row, column) = (element / width, element % width);
        let diagonal = column as i128 - row as i128;
        match kind {
            Constructor::Ones => 1,
            Constructor::Full => argument(2),
            Constructor::Range => element as i128,
            Constructor::Random => draw(op.get(Key::Stream) as u64, element as u64).into(),
            Constructor::Eye if diagonal == 0 => 1,
            Constructor::Diag if diagonal == 0 => operands[0].data()[row].into(),
            Constructor::Band if -diagonal <= argument(1) && diagonal <= argument(2) => argument(3),
            Constructor::Tridiag if diagonal.abs() <= 1 => argument((2 + diagonal) as usize),
            Constructor::Zeros
            | Constructor::Eye
            | Constructor::Diag
            | Constructor::Band
            | Constructor::Tridiag => 0,
        }
    })
}

/// The output of SplitMix64 at this index, seeded with the site's stream, in 0..100.
fn draw(stream: u64, index: u64) -> u64 {
    let z = stream.wrapping_add((index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    (z ^ (z >> 31)) % 100
}
