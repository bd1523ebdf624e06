//! Checks the operands of `packed_matmul`, and chooses its kernel.

use core::ops::{Range, RangeInclusive};

use crate::{BLOCK, Isa, Packed, Refusal, Width, scalar, vector};

/// A product whose operands are valid.
pub struct Matmul<'a> {
    pub(crate) left: Left<'a>,
    pub(crate) weight: Packed<'a>,
    pub(crate) rows: usize,
    /// `None` where a block's sum may be too wide for the vector kernel.
    pub(crate) plan: Option<vector::Plan>,
}

pub(crate) enum Left<'a> {
    Plain { values: &'a [i32], depth: usize },
    Packed(Packed<'a>),
}

impl<'a> Matmul<'a> {
    /// Takes two tensors, each as its shape and as many elements as the shape asks for.
    pub fn new(
        left_shape: &[i64],
        left: &'a [i32],
        weight_shape: &[i64],
        weight: &'a [i32],
    ) -> Result<Matmul<'a>, Refusal> {
        let weight = parse(weight_shape, weight, Refusal::PlainWeight)?;
        if !weight.layout.is_transposed {
            return Err(Refusal::WeightNotTransposed);
        }
        let (left, rows, depth) = if let &[rows, depth] = left_shape {
            (Left::Plain { values: left, depth: depth as usize }, rows as usize, depth as usize)
        } else {
            let packed = parse(left_shape, left, Refusal::Activations)?;
            if packed.layout.is_transposed || packed.layout.width.bits() > Width::Bits16.bits() {
                return Err(Refusal::Activations);
            }
            (Left::Packed(packed), packed.layout.rows, packed.layout.depth)
        };
        if depth != weight.layout.depth {
            return Err(Refusal::Depths { left: depth, right: weight.layout.depth });
        }
        if rows.max(1).saturating_mul(weight.layout.rows.max(1)) > i32::MAX as usize {
            return Err(Refusal::TooLarge);
        }
        let plan = vector::Plan::new(&left, weight.layout.width);
        Ok(Matmul { left, weight, rows, plan })
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.weight.layout.rows]
    }

    /// The scratch memory of one call of [`Matmul::fill`].
    pub fn scratch_bytes(&self) -> usize {
        let blocks = self.weight.layout.blocks();
        self.plan.as_ref().map_or(0, |plan| plan.scratch_bytes(self.rows, blocks))
    }

    /// Writes some rows of the result, wrapped to int32, to the start of `to`. Every call reads the
    /// whole weight, so a few tall ranges are faster than many short ones.
    ///
    /// `scratch` is 64-byte aligned and may hold anything. If this CPU lacks `isa`, the portable
    /// kernel runs. Panics if a slice is too short.
    pub fn fill(&self, rows: Range<usize>, to: &mut [i32], scratch: &mut [u8], isa: Isa) {
        let to = &mut to[..rows.len() * self.weight.layout.rows];
        match &self.plan {
            _ if to.is_empty() => {}
            Some(plan) => {
                mnc_product::simd::run_on(isa, vector::Fill { of: self, plan, rows, to, scratch })
            }
            None => scalar::fill(self, rows, to),
        }
    }

    /// One element before it wraps, saturated to 128 bits.
    pub fn exact(&self, row: usize, column: usize) -> i128 {
        scalar::exact(self, row, column)
    }
}

fn parse<'a>(shape: &[i64], slots: &'a [i32], if_plain: Refusal) -> Result<Packed<'a>, Refusal> {
    match Packed::parse(slots) {
        _ if shape.len() != 1 => Err(if_plain),
        Err(Refusal::NotPacked) => Err(if_plain),
        parsed => parsed,
    }
}

impl Left<'_> {
    /// A block's integers, and zeros past the end of the row.
    #[inline]
    pub(crate) fn block(&self, row: usize, block: usize) -> [i32; BLOCK] {
        match *self {
            Left::Plain { values, depth } => padded(&values[row * depth..][block * BLOCK..depth]),
            Left::Packed(packed) => packed.block(row, block).map(|mantissa| mantissa as i32),
        }
    }

    #[inline]
    pub(crate) fn exponent(&self, row: usize, block: usize) -> i32 {
        match self {
            Left::Plain { .. } => 0,
            Left::Packed(packed) => packed.exponent(row, block),
        }
    }

    /// Bounds on its integers, and on its exponents.
    pub(crate) fn bounds(&self) -> [RangeInclusive<i32>; 2] {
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
pub(crate) fn padded<const LENGTH: usize>(from: &[i32]) -> [i32; LENGTH] {
    from.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; LENGTH];
        padded[..from.len()].copy_from_slice(from);
        padded
    })
}
