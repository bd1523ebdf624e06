//! Checks the operands of `packed_matmul`, and chooses its kernel.

use core::ops::Range;

use mnc_descriptors::packed::{Packed, Refusal, Width};

use crate::sides::{Left, Sides};
use crate::{Isa, scalar, vector};

/// A product whose operands are valid.
pub struct Matmul<'a> {
    pub(crate) sides: Sides<'a>,
    pub(crate) rows: usize,
    /// `None` where a block's sum may be too wide for the vector kernel.
    pub(crate) plan: Option<vector::Plan>,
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
        Ok(Matmul { sides: Sides { left, weight }, rows, plan })
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.sides.weight.layout.rows]
    }

    /// The scratch memory of one call of [`Matmul::fill`].
    pub fn scratch_bytes(&self) -> usize {
        let blocks = self.sides.weight.layout.blocks();
        self.plan.as_ref().map_or(0, |plan| plan.scratch_bytes(self.rows, blocks))
    }

    /// Writes some rows of the result, wrapped to int32, to the start of `to`. Every call reads the
    /// whole weight, so a few tall ranges are faster than many short ones.
    ///
    /// `scratch` is 64-byte aligned and may hold anything. If this CPU lacks `isa`, the portable
    /// kernel runs. Panics if a slice is too short.
    pub fn fill(&self, rows: Range<usize>, to: &mut [i32], scratch: &mut [u8], isa: Isa) {
        let (of, to) = (&self.sides, &mut to[..rows.len() * self.sides.weight.layout.rows]);
        match &self.plan {
            _ if to.is_empty() => {}
            Some(plan) => {
                mnc_product::simd::run_on(isa, vector::Fill { of, plan, rows, to, scratch })
            }
            None => scalar::fill(of, rows, to),
        }
    }

    /// One element before it wraps, saturated to 128 bits.
    pub fn exact(&self, row: usize, column: usize) -> i128 {
        scalar::exact(&self.sides, row, column)
    }
}

fn parse<'a>(shape: &[i64], slots: &'a [i32], if_plain: Refusal) -> Result<Packed<'a>, Refusal> {
    match Packed::parse(slots) {
        _ if shape.len() != 1 => Err(if_plain),
        Err(Refusal::NotPacked) => Err(if_plain),
        parsed => parsed,
    }
}
