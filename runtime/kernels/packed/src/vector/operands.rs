//! Puts both operands into the words that the dot-product instructions take.

use core::array::from_fn;
use core::ops::Range;

use mnc_descriptors::packed::{BLOCK, Packed};
use mnc_product::simd::transpose_quad;

use super::Plan;
use crate::sides::{Sides, padded};

/// The words of a block of 16-bit values.
pub const WORDS: usize = BLOCK / 2;
/// The words of a block of bytes.
pub const BYTE_WORDS: usize = BLOCK / 4;

/// Which values share a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pairing {
    /// Two neighbours.
    Halves,
    /// The even two of four neighbours, and then the odd two, because shifts widen bytes that way.
    WidenedBytes,
    /// Four neighbours. The instruction wants one side unsigned, so 128 is added to the weights,
    /// and the word after a left block's last holds what takes that away again.
    Bytes,
}

/// Writes the words of each block, then limb from the highest, then row.
#[inline(always)]
pub fn narrow(
    of: &Sides,
    plan: &Plan,
    pairing: Pairing,
    rows: Range<usize>,
    to: &mut [[i32; WORDS]],
) {
    let pair = |low: i32, high: i32| low & 0xffff | high << 16;
    for (position, row) in rows.clone().enumerate() {
        for block in 0..of.weight.layout.blocks() {
            let integers = of.left.block(row, block);
            for limb in 0..plan.limbs {
                let shift = (plan.limbs - 1 - limb) as u32 * plan.limb_bits;
                let mask = if limb == 0 { -1 } else { (1 << plan.limb_bits) - 1 };
                let value = |index: usize| integers[index] >> shift & mask;
                let words = &mut to[(block * plan.limbs + limb) * rows.len() + position];
                for quad in 0..BYTE_WORDS {
                    let [a, b, c, d] = from_fn(|index| value(4 * quad + index));
                    match pairing {
                        Pairing::Halves => {
                            [words[2 * quad], words[2 * quad + 1]] = [pair(a, b), pair(c, d)];
                        }
                        Pairing::WidenedBytes => {
                            [words[2 * quad], words[2 * quad + 1]] = [pair(a, c), pair(b, d)];
                        }
                        Pairing::Bytes => {
                            words[quad] = i32::from_le_bytes([a as u8, b as u8, c as u8, d as u8]);
                        }
                    }
                }
                if pairing == Pairing::Bytes {
                    words[BYTE_WORDS] = -128 * integers.iter().sum::<i32>();
                }
            }
        }
    }
}

/// Writes one block of some columns, with a column in each lane. Lanes past the last column repeat
/// it.
#[inline(always)]
pub fn transpose<const COLUMNS: usize>(
    weight: &Packed,
    pairing: Pairing,
    first_column: usize,
    block: usize,
    to: &mut [[i32; COLUMNS]; WORDS],
) {
    if pairing == Pairing::Halves {
        return transpose_words::<WORDS, COLUMNS>(weight, first_column, block, to);
    }
    transpose_words::<BYTE_WORDS, COLUMNS>(weight, first_column, block, to);
    for word in (0..BYTE_WORDS).rev() {
        let bytes = to[word];
        if pairing == Pairing::Bytes {
            to[word] = from_fn(|lane| bytes[lane] ^ 0x8080_8080_u32 as i32);
            continue;
        }
        for (odd, shift) in [(0, 8), (1, 0)] {
            let halves: &mut [i16] = bytemuck::cast_slice_mut(&mut to[2 * word + odd]);
            for (half, both) in halves.iter_mut().zip(bytemuck::cast_slice::<_, i16>(&bytes)) {
                *half = both << shift >> 8;
            }
        }
    }
}

#[inline(always)]
fn transpose_words<const COUNT: usize, const COLUMNS: usize>(
    weight: &Packed,
    first_column: usize,
    block: usize,
    to: &mut [[i32; COLUMNS]; WORDS],
) {
    for lane in (0..COLUMNS).step_by(4) {
        let mut columns = [[0; COUNT]; 4];
        for (offset, words) in columns.iter_mut().enumerate() {
            let column = (first_column + lane + offset).min(weight.layout.rows - 1);
            *words = padded(&weight.mantissa_slots(column)[block * COUNT..]);
        }
        for word in (0..COUNT).step_by(4) {
            let quad = from_fn(|column| from_fn(|offset| columns[column][word + offset]));
            for (to, words) in to[word..].iter_mut().zip(transpose_quad(quad)) {
                to[lane..lane + 4].copy_from_slice(&words);
            }
        }
    }
}
