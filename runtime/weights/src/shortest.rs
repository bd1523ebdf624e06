//! The shortest decimal that reads back as a float, in the float's own type.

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
    of_half(bytes, &KNOWN, |bits| f16::from_bits(bits).to_f64())
}

pub fn of_bf16(bytes: [u8; 2]) -> Option<Decimal> {
    static KNOWN: Table = Table::new(empty_table);
    of_half(bytes, &KNOWN, |bits| bf16::from_bits(bits).to_f64())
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

/// No library prints 16-bit floats in their own precision, so each is searched for, once.
type Table = LazyLock<Vec<OnceLock<Option<Decimal>>>>;

const SIGN: u16 = 1 << 15;

fn empty_table() -> Vec<OnceLock<Option<Decimal>>> {
    vec![OnceLock::new(); SIGN.into()]
}

#[inline]
fn of_half(bytes: [u8; 2], known: &Table, widen: fn(u16) -> f64) -> Option<Decimal> {
    let bits = u16::from_le_bytes(bytes);
    let magnitude = known[usize::from(bits & !SIGN)].get_or_init(|| search(bits & !SIGN, widen));
    magnitude.map(|magnitude| Decimal { is_negative: bits & SIGN != 0, ..magnitude })
}

fn search(bits: u16, widen: fn(u16) -> f64) -> Option<Decimal> {
    let float = widen(bits);
    if bits == 0 || !float.is_finite() {
        return of_f64(float);
    }
    let (below, above) = (widen(bits - 1), widen(bits + 1));
    let above = if above.is_finite() { above } else { 2.0 * float - below };
    let (low, high) = (below.midpoint(float), above.midpoint(float));
    // A half-way number reads back as the neighbour whose last bit is even.
    let reads_back = |near: &f64| {
        (low < *near && *near < high) || (bits.is_multiple_of(2) && [low, high].contains(near))
    };
    // At a power of two the room above is twice that below, so the nearest may fail where the one
    // nearest to the middle passes.
    let candidates = (0..).flat_map(|places| {
        [float, low.midpoint(high)].map(|aim| format!("{aim:.places$e}").parse::<f64>())
    });
    of_f64(candidates.flatten().find(reads_back)?)
}
