//! The product on vector dot products, for weights of 8 and 16 bits.
//!
//! A band of left rows is narrowed once. Each block of a panel of weight columns is then transposed
//! so that a lane holds a column, multiplied with the band a tile at a time, rounded and added up.
//! Left integers too wide for a block's sum to fit a lane are cut into limbs, whose sums are joined
//! before the rounding.

mod operands;
mod thin;
mod tile;

use core::ops::{Range, RangeInclusive};

use bytemuck::Pod;
use mnc_descriptors::packed::{BLOCK, Width};
use mnc_product::simd::{Job, Simd};

use crate::rounding::{Float, wrapped_power_of_ten};
use crate::sides::{Left, Sides};
use operands::{Pairing, WORDS};
use tile::Factors;

/// Enough rows to repay transposing the weight, and few enough that their sums stay in cache.
const BAND_ROWS: usize = 288;
const TILE_ROWS: usize = 6;
const MAX_COLUMNS: usize = 64;
const MAX_LIMBS: usize = 4;

pub struct Plan {
    limbs: usize,
    /// The bits of each limb but the first, which is signed.
    limb_bits: u32,
    /// A bound on the magnitude of a block's sum.
    greatest_sum: u64,
    left_fits_bytes: bool,
    left_exponents: RangeInclusive<i32>,
}

impl Plan {
    pub fn new(left: &Left, weight: Width) -> Option<Plan> {
        let limb_bits = match weight {
            Width::Bits8 => 15,
            Width::Bits16 => 10,
            Width::Bits32 | Width::Bits64 => return None,
        };
        let [integers, left_exponents] = left.bounds();
        let (min, max) = integers.into_inner();
        let greatest = u64::from(min.unsigned_abs().max(max.unsigned_abs()));
        let greatest_sum = greatest * (weight.limit() + 1) * BLOCK as u64;
        // At 16 bits, 64 products of -1024 and -32768 would just leave int32.
        let lowest_limb = -(1 << limb_bits) + i32::from(weight == Width::Bits16);
        let limbs = (1..=MAX_LIMBS).find(|&limbs| {
            let shift = (limbs as u32 - 1) * limb_bits;
            min >> shift >= lowest_limb && max >> shift < 1 << limb_bits
        })?;
        let left_fits_bytes = i8::try_from(min).and(i8::try_from(max)).is_ok();
        (greatest_sum < f64::BOUND).then_some(Plan {
            limbs,
            limb_bits,
            greatest_sum,
            left_fits_bytes,
            left_exponents,
        })
    }

    pub fn scratch_bytes(&self, rows: usize, blocks: usize) -> usize {
        let rows = rows.min(BAND_ROWS);
        let words = (rows * blocks * self.limbs + MAX_COLUMNS) * WORDS + rows * MAX_COLUMNS;
        let factors = self.left_exponents.clone().count() * MAX_COLUMNS;
        words * size_of::<i32>() + factors * (size_of::<f64>() + size_of::<i32>())
    }
}

pub struct Fill<'a> {
    pub of: &'a Sides<'a>,
    pub plan: &'a Plan,
    pub rows: Range<usize>,
    pub to: &'a mut [i32],
    pub scratch: &'a mut [u8],
}

impl Job for Fill<'_> {
    fn run<S: Simd>(self, simd: S) {
        if self.rows.len() * self.plan.limbs <= thin::MOST_LINES {
            self.multiply_thin(simd.base());
        } else if const { S::LANES == 16 } {
            self.choose_float::<S, 4, 64>(simd);
        } else if const { S::LANES == 8 } {
            self.choose_float::<S, 2, 16>(simd);
        } else {
            self.choose_float::<S, 2, 8>(simd);
        }
    }
}

impl Fill<'_> {
    fn multiply_thin<S: Simd>(self, simd: S) {
        simd.enable(
            #[inline(always)]
            move || match self.of.weight.layout.width {
                Width::Bits8 => thin::multiply::<i8>(self),
                _ => thin::multiply::<i16>(self),
            },
        );
    }

    fn choose_float<S: Simd, const VECTORS: usize, const COLUMNS: usize>(self, simd: S) {
        if self.plan.greatest_sum < f32::BOUND {
            simd.enable(
                #[inline(always)]
                move || self.multiply::<S, f32, VECTORS, COLUMNS>(simd),
            );
        } else {
            simd.enable(
                #[inline(always)]
                move || self.multiply::<S, f64, VECTORS, COLUMNS>(simd),
            );
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, F: Float, const VECTORS: usize, const COLUMNS: usize>(self, simd: S) {
        let Fill { of, plan, rows, to, mut scratch } = self;
        let (columns, blocks) = (of.weight.layout.rows, of.weight.layout.blocks());
        let pairing = match of.weight.layout.width {
            Width::Bits8 if S::HAS_VNNI && plan.left_fits_bytes => Pairing::Bytes,
            Width::Bits8 => Pairing::WidenedBytes,
            _ => Pairing::Halves,
        };
        let (most_rows, exponents) = (rows.len().min(BAND_ROWS), plan.left_exponents.clone());
        let words: &mut [[i32; WORDS]] = take(&mut scratch, most_rows * blocks * plan.limbs);
        let panel: &mut [[i32; COLUMNS]; WORDS] = &mut take(&mut scratch, 1)[0];
        let totals: &mut [[i32; COLUMNS]] = take(&mut scratch, most_rows);
        let divisors: &mut [[F; COLUMNS]] = take(&mut scratch, exponents.clone().count());
        let multipliers: &mut [[i32; COLUMNS]] = take(&mut scratch, divisors.len());

        for (first_row, to) in rows.step_by(BAND_ROWS).zip(to.chunks_mut(BAND_ROWS * columns)) {
            let height = to.len() / columns;
            let totals = &mut totals[..height];
            operands::narrow(of, plan, pairing, first_row..first_row + height, words);
            for first_column in (0..columns).step_by(COLUMNS) {
                let count = COLUMNS.min(columns - first_column);
                totals.fill([0; COLUMNS]);
                for block in 0..blocks {
                    operands::transpose(&of.weight, pairing, first_column, block, panel);
                    for (position, left) in exponents.clone().enumerate() {
                        for lane in 0..COLUMNS {
                            let column = first_column + lane.min(count - 1);
                            let exponent = left + of.weight.exponent(column, block);
                            divisors[position][lane] = F::divisor(exponent.max(0).unsigned_abs());
                            multipliers[position][lane] =
                                wrapped_power_of_ten(exponent.min(0).unsigned_abs());
                        }
                    }
                    let factors = |row: usize| {
                        let exponent = of.left.exponent(first_row + row, block);
                        let position = (exponent - exponents.start()) as usize;
                        Factors {
                            divisors: &divisors[position],
                            multipliers: &multipliers[position],
                        }
                    };
                    let words = &words[block * plan.limbs * height..][..plan.limbs * height];
                    let stack = tile::Stack { plan, pairing, words, panel };
                    stack.add_to::<S, F, VECTORS>(simd, totals, factors);
                }
                for (row, totals) in to.chunks_exact_mut(columns).zip(&*totals) {
                    row[first_column..][..count].copy_from_slice(&totals[..count]);
                }
            }
        }
    }
}

fn take<'a, T: Pod>(scratch: &mut &'a mut [u8], count: usize) -> &'a mut [T] {
    let Some(bytes) = scratch.split_off_mut(..count * size_of::<T>()) else {
        panic!("the scratch memory is smaller than scratch_bytes asked for");
    };
    bytemuck::cast_slice_mut(bytes)
}
