use mnc_descriptors::packed::{Layout, Packed, Refusal, Width};

use super::{slots, weight_layout};
use crate::{Matmul, pack_rows};

/// Users may have stored these slots, so they can never change.
const GOLDEN: [i32; 12] = [0x5043_4E4D, 1, 8, 0, 2, 5, -2, 0x3204_020C, 0xFF, 1, 0x00E2_140A, 0x78];

#[test]
fn the_layout_is_the_documented_one() {
    let layout = Layout::of_rows(&[2, 5], 8).unwrap();
    let mut written = vec![-1; layout.slots()];
    pack_rows(layout, &[1234, 250, 350, 5000, -100, 1, 2, -3, 0, 12], &mut written);
    assert_eq!(written, GOLDEN);
    let packed = Packed::parse(&GOLDEN).unwrap();
    assert_eq!((packed.layout, packed.exponent(1, 0), packed.mantissa(1, 2)), (layout, 1, -30));
}

#[test]
fn damaged_slots_are_refused() {
    for length in 0..GOLDEN.len() {
        assert!(Packed::parse(&GOLDEN[..length]).is_err(), "{length} slots");
    }
    for slot in [0, 1, 2, 3, 4, 5, 6, 9] {
        for value in [i32::MIN, -19, 19, i32::MAX] {
            let mut damaged = GOLDEN;
            damaged[slot] = value;
            assert!(Packed::parse(&damaged).is_err(), "{value} in slot {slot}");
        }
    }
}

#[test]
fn pack_rows_takes_a_matrix_and_two_widths() {
    assert_eq!(Layout::of_rows(&[1, 1, 2], 8), Err(Refusal::NotAMatrix { rank: 3 }));
    assert_eq!(Layout::of_rows(&[1, 2], 32), Err(Refusal::RowBits(32)));
    assert_eq!(Layout::of_rows(&[i32::MAX.into(), 1], 8), Err(Refusal::TooLarge));
}

#[test]
fn operands_of_the_wrong_kind_are_refused() {
    let weight = slots(weight_layout(Width::Bits8, 3, 5), || 0, || 1);
    let refusal = |left_shape: &[i64], left: &[i32], shape: &[i64], weight: &[i32]| {
        Matmul::new(left_shape, left, shape, weight).err()
    };
    let (shape, row) = ([weight.len() as i64], [1; 5]);
    assert_eq!(refusal(&[12], &GOLDEN, &shape, &weight), None);
    assert_eq!(refusal(&[1, 5], &row, &[5, 1], &row), Some(Refusal::PlainWeight));
    assert_eq!(refusal(&[1, 5], &row, &[1, shape[0]], &weight), Some(Refusal::PlainWeight));
    assert_eq!(refusal(&[1, 5], &row, &[12], &GOLDEN), Some(Refusal::WeightNotTransposed));
    assert_eq!(refusal(&[5], &row, &shape, &weight), Some(Refusal::Activations));
    assert_eq!(refusal(&shape, &weight, &shape, &weight), Some(Refusal::Activations));
    assert_eq!(
        refusal(&[5, 1], &row, &shape, &weight),
        Some(Refusal::Depths { left: 1, right: 5 })
    );
    let empty = slots(weight_layout(Width::Bits8, 1 << 20, 0), || 0, || 0);
    assert_eq!(refusal(&[1 << 20, 0], &[], &[6], &empty), Some(Refusal::TooLarge));
}
