//! The two operands of a product, as its kernels read them.

use core::ops::RangeInclusive;

use mnc_descriptors::packed::{BLOCK, Packed};

pub struct Sides<'a> {
    pub left: Left<'a>,
    pub weight: Packed<'a>,
}

pub enum Left<'a> {
    Plain { values: &'a [i32], depth: usize },
    Packed(Packed<'a>),
}

impl Left<'_> {
    /// A block's integers, and zeros past the end of the row.
    #[inline]
    pub fn block(&self, row: usize, block: usize) -> [i32; BLOCK] {
        match *self {
            Left::Plain { values, depth } => padded(&values[row * depth..][block * BLOCK..depth]),
            Left::Packed(packed) => packed.block(row, block).map(|mantissa| mantissa as i32),
        }
    }

    #[inline]
    pub fn exponent(&self, row: usize, block: usize) -> i32 {
        match self {
            Left::Plain { .. } => 0,
            Left::Packed(packed) => packed.exponent(row, block),
        }
    }

    /// Bounds on its integers, and on its exponents.
    pub fn bounds(&self) -> [RangeInclusive<i32>; 2] {
        match self {
            Left::Plain { values, .. } => [around_zero(values.iter().copied()), 0..=0],
            Left::Packed(packed) => {
                let limit = packed.layout.width.limit() as i32;
                [-limit - 1..=limit, around_zero(packed.exponents())]
            }
        }
    }
}

fn around_zero(values: impl Iterator<Item = i32>) -> RangeInclusive<i32> {
    let (min, max) = values.fold((0, 0), |(min, max), value| (value.min(min), value.max(max)));
    min..=max
}

/// The start of `from`, and zeros if it is too short.
#[inline(always)]
pub fn padded<const LENGTH: usize>(from: &[i32]) -> [i32; LENGTH] {
    from.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; LENGTH];
        padded[..from.len()].copy_from_slice(from);
        padded
    })
}
