//! A row or two, for which transposing the weight would cost more than the product. Each block is
//! summed along its length, as it lies.

use bytemuck::{Pod, cast_ref, cast_slice};
use mnc_descriptors::packed::BLOCK;

use super::operands::{self, Pairing, WORDS};
use super::{Fill, take};
use crate::rounding::{Float, wrapped_power_of_ten};

/// The most rows, times their limbs, that are faster this way.
pub const MOST_LINES: usize = 3;

/// `Mantissa` is the weight's type.
#[inline(always)]
pub fn multiply<Mantissa: Pod + Into<i32>>(Fill { of, plan, rows, to, mut scratch }: Fill) {
    let layout = of.weight.layout;
    let words: &mut [[i32; WORDS]] = take(&mut scratch, layout.blocks() * plan.limbs);
    for (row, cells) in rows.zip(to.chunks_exact_mut(layout.rows)) {
        operands::narrow(of, plan, Pairing::Halves, row..row + 1, words);
        for (column, cell) in cells.iter_mut().enumerate() {
            let mantissas: &[Mantissa] = cast_slice(of.weight.mantissa_slots(column));
            let mut total = 0_i32;
            for (block, mantissas) in mantissas.chunks(BLOCK).enumerate() {
                let mut sum = 0;
                for limb in &words[block * plan.limbs..][..plan.limbs] {
                    // A length that the compiler knows leaves no loop.
                    let part = match mantissas.first_chunk::<BLOCK>() {
                        Some(whole) => dot(cast_ref(limb), whole),
                        None => dot(cast_ref(limb), mantissas),
                    };
                    sum = (sum << plan.limb_bits) + i64::from(part);
                }
                let exponent = of.left.exponent(row, block) + of.weight.exponent(column, block);
                let share = match exponent.unsigned_abs() {
                    places if exponent > 0 => (sum as f64).rounded_quotient(f64::divisor(places)),
                    zeros => (sum as i32).wrapping_mul(wrapped_power_of_ten(zeros)),
                };
                total = total.wrapping_add(share);
            }
            *cell = total;
        }
    }
}

#[inline(always)]
fn dot<Mantissa: Copy + Into<i32>>(left: &[i16; BLOCK], right: &[Mantissa]) -> i32 {
    let mut sum = 0;
    for (&left, &right) in left.iter().zip(right) {
        sum += i32::from(left) * right.into();
    }
    sum
}
