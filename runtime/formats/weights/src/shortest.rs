//! The shortest decimal that reads back as a float. A narrow float counts as the `f32` that it
//! equals. Each function gives `None` for a NaN or an infinity.

use std::sync::{LazyLock, OnceLock};

use half::{bf16, f16};
use mnc_formats::decimal::Real;
use mnc_packed::Decimal;

#[inline]
pub fn of_f32(float: f32) -> Option<Decimal> {
    Real::from_f32(float).map(decimal)
}

#[inline]
pub fn of_f64(float: f64) -> Option<Decimal> {
    Real::from_f64(float).map(decimal)
}

pub fn of_f16(bytes: [u8; 2]) -> Option<Decimal> {
    static KNOWN: Table = Table::new(empty_table);
    of_half(bytes, &KNOWN, |bits| f16::from_bits(bits).to_f32())
}

pub fn of_bf16(bytes: [u8; 2]) -> Option<Decimal> {
    static KNOWN: Table = Table::new(empty_table);
    of_half(bytes, &KNOWN, |bits| bf16::from_bits(bits).to_f32())
}

#[inline]
fn decimal(real: Real) -> Decimal {
    let (digits, exponent) = real.reduced();
    Decimal {
        is_negative: digits < 0,
        digits: digits.unsigned_abs() as u64,
        exponent: exponent as i32,
    }
}

/// A model has far more values than a 16-bit type has magnitudes, so each is worked out once.
type Table = LazyLock<Vec<OnceLock<Option<Decimal>>>>;

const SIGN: u16 = 1 << 15;

fn empty_table() -> Vec<OnceLock<Option<Decimal>>> {
    vec![OnceLock::new(); SIGN.into()]
}

#[inline]
fn of_half(bytes: [u8; 2], known: &Table, widen: fn(u16) -> f32) -> Option<Decimal> {
    let bits = u16::from_le_bytes(bytes);
    let magnitude = known[usize::from(bits & !SIGN)].get_or_init(|| of_f32(widen(bits & !SIGN)));
    magnitude.map(|magnitude| Decimal { is_negative: bits & SIGN != 0, ..magnitude })
}
