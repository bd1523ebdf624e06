//! The product in 128-bit integers, for wide weights and for results that must not wrap.

use core::ops::Range;

use mnc_descriptors::packed::BLOCK;

use crate::rounding::{wide_quotient, wrapped_power_of_ten};
use crate::sides::Sides;

/// A block's share of an element: an integer, and the power of ten that it is to be multiplied by.
fn term(of: &Sides, left: &[i32; BLOCK], [row, column, block]: [usize; 3]) -> (i128, u32) {
    let products = left.iter().zip(of.weight.block(column, block));
    let sum = products.map(|(&left, right)| i128::from(left) * i128::from(right)).sum();
    let exponent = of.left.exponent(row, block) + of.weight.exponent(column, block);
    (wide_quotient(sum, exponent.max(0).unsigned_abs()), exponent.min(0).unsigned_abs())
}

pub fn fill(of: &Sides, rows: Range<usize>, to: &mut [i32]) {
    to.fill(0);
    for (row, cells) in rows.zip(to.chunks_exact_mut(of.weight.layout.rows)) {
        for block in 0..of.weight.layout.blocks() {
            let left = of.left.block(row, block);
            for (column, cell) in cells.iter_mut().enumerate() {
                let (integer, zeros) = term(of, &left, [row, column, block]);
                let share = (integer as i32).wrapping_mul(wrapped_power_of_ten(zeros));
                *cell = cell.wrapping_add(share);
            }
        }
    }
}

pub fn exact(of: &Sides, row: usize, column: usize) -> i128 {
    // Terms of up to 67 digits may cancel, so they are added in groups of 18 digits.
    const DIGITS: u32 = 18;
    const BASE: i128 = 10_i128.pow(DIGITS);
    let mut groups = [0; 5];
    for block in 0..of.weight.layout.blocks() {
        let (integer, zeros) = term(of, &of.left.block(row, block), [row, column, block]);
        if zeros == 0 {
            groups[0] += integer;
            continue;
        }
        for (group, part) in ((zeros / DIGITS) as usize..).zip([integer % BASE, integer / BASE]) {
            let shifted = part * 10_i128.pow(zeros % DIGITS);
            groups[group] += shifted % BASE;
            groups[group + 1] += shifted / BASE;
        }
    }
    // With the carries made, all groups have the total's sign, so saturating on the way is exact.
    let carried = |sign: i128| {
        let mut carry = 0;
        let groups = groups.map(|group| {
            let sum = sign * group + carry;
            carry = sum.div_euclid(BASE);
            sign * sum.rem_euclid(BASE)
        });
        (sign * carry, groups)
    };
    let (top, groups) = carried(if carried(1).0 < 0 { -1 } else { 1 });
    groups.iter().rfold(top, |total, &group| total.saturating_mul(BASE).saturating_add(group))
}
