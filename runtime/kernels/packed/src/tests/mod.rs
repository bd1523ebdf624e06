mod layout;
mod matmul;
mod packer;

use mnc_descriptors::packed::{Layout, Width};
use num_bigint::BigInt;

/// The slots of a value whose exponents and mantissas come from the two functions, row by row.
fn slots(
    layout: Layout,
    mut exponent: impl FnMut() -> i32,
    mut mantissa: impl FnMut() -> i64,
) -> Vec<i32> {
    let mut slots = vec![-1; layout.slots()];
    for (exponents, bytes) in layout.start(&mut slots) {
        exponents.fill_with(&mut exponent);
        for bytes in bytes.chunks_exact_mut(layout.width.bytes()) {
            bytes.copy_from_slice(&mantissa().to_le_bytes()[..layout.width.bytes()]);
        }
    }
    slots
}

fn weight_layout(width: Width, rows: usize, depth: usize) -> Layout {
    Layout { width, is_transposed: true, rows, depth }
}

/// `value * 10^shift`, with halves rounded to even.
fn shifted(value: BigInt, shift: i32) -> BigInt {
    let power = BigInt::from(10).pow(shift.unsigned_abs());
    if shift >= 0 {
        return value * power;
    }
    let truncated = &value / &power;
    let candidates = [-1, 0, 1].map(|step| &truncated + step);
    let distance = |near: &BigInt| ((near * &power - &value).magnitude().clone(), near.bit(0));
    candidates.into_iter().min_by_key(distance).unwrap()
}
