//! Chooses a block's exponent and rounds its values to mantissas.

use mnc_descriptors::packed::{BLOCK, Layout, MAX_EXPONENT, Width};

use crate::Decimal;
use crate::rounding::{Float, wrapped_power_of_ten};

/// What packing has lost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// Values that were not zero and became so.
    pub collapsed: u64,
    /// Values too large for the lowest exponent.
    pub clamped: u64,
    /// The furthest that rounding moved a value that was not clamped.
    pub greatest_error: Decimal,
}

impl Losses {
    pub fn is_lossless(&self) -> bool {
        self.clamped == 0 && self.greatest_error.digits == 0
    }

    pub fn add(&mut self, other: &Losses) {
        self.collapsed += other.collapsed;
        self.clamped += other.clamped;
        self.greatest_error = self.greatest_error.max_magnitude(other.greatest_error);
    }
}

/// The largest exponent at which `greatest`, once rounded, is within the limit.
fn exponent_for(greatest: Decimal, width: Width) -> i32 {
    let Some(order) = greatest.order() else { return 0 };
    let widest = width.limit().ilog10() as i32 - order;
    let is_too_wide = greatest.magnitude_at(widest).0 > width.limit();
    (widest - i32::from(is_too_wide)).clamp(-MAX_EXPONENT, MAX_EXPONENT)
}

/// Writes a mantissa for each value, and returns their exponent.
pub fn pack_block(
    values: &[Decimal],
    width: Width,
    mantissas: &mut [i64],
    losses: &mut Losses,
) -> i32 {
    let greatest = values.iter().copied().fold(Decimal::ZERO, Decimal::max_magnitude);
    let exponent = exponent_for(greatest, width);
    for (&value, mantissa) in values.iter().zip(mantissas) {
        let (magnitude, error) = value.magnitude_at(exponent);
        if magnitude > width.limit() {
            losses.clamped += 1;
        } else {
            losses.collapsed += u64::from(magnitude == 0 && value.digits != 0);
            losses.greatest_error = losses.greatest_error.max_magnitude(error);
        }
        let magnitude = magnitude.min(width.limit()) as i64;
        *mantissa = if value.is_negative { -magnitude } else { magnitude };
    }
    exponent
}

/// Packs the row-major `matrix` into the [`Layout::slots`] of `to`. `layout` comes from
/// [`Layout::of_rows`].
pub fn pack_rows(layout: Layout, matrix: &[i32], to: &mut [i32]) {
    let rows = matrix.chunks_exact(layout.depth.max(1));
    for ((exponents, bytes), row) in layout.start(to).zip(rows) {
        match layout.width {
            Width::Bits8 => pack_row::<1>(row, layout.width, exponents, bytes),
            _ => pack_row::<2>(row, layout.width, exponents, bytes),
        }
    }
}

fn pack_row<const BYTES: usize>(row: &[i32], width: Width, exponents: &mut [i32], to: &mut [u8]) {
    let blocks = row.chunks(BLOCK).zip(to.as_chunks_mut::<BYTES>().0.chunks_mut(BLOCK));
    for ((values, mantissas), exponent) in blocks.zip(exponents) {
        let greatest = values.iter().fold(0, |greatest, value| value.unsigned_abs().max(greatest));
        *exponent = exponent_for(Decimal::scaled(greatest.into(), 0), width);
        let divisor = f64::divisor((*exponent).min(0).unsigned_abs());
        let multiplier = wrapped_power_of_ten((*exponent).max(0).unsigned_abs());
        for (&value, mantissa) in values.iter().zip(mantissas) {
            let rounded = f64::from(value).rounded_quotient(divisor) * multiplier;
            mantissa.copy_from_slice(&rounded.to_le_bytes()[..BYTES]);
        }
    }
}
