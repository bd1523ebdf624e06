//! The floats of one byte, as the `f32` values that they equal.

use half::f16;

const SIGN: u8 = 0x80;

/// Has no infinity, and one NaN of each sign.
pub fn e4m3(byte: u8) -> f32 {
    if byte & !SIGN == 0x7F { f32::NAN } else { finite(byte, 3, 7) }
}

/// The upper half of an `f16`.
pub fn e5m2(byte: u8) -> f32 {
    f16::from_le_bytes([0, byte]).to_f32()
}

/// Has no infinity, and its NaN stands where a negative zero would.
pub fn e4m3_fnuz(byte: u8) -> f32 {
    if byte == SIGN { f32::NAN } else { finite(byte, 3, 8) }
}

/// As [`e4m3_fnuz`].
pub fn e5m2_fnuz(byte: u8) -> f32 {
    if byte == SIGN { f32::NAN } else { finite(byte, 2, 16) }
}

/// The exponent of an `f32` alone: a power of two, with no sign and no zero.
pub fn e8m0(byte: u8) -> f32 {
    match byte {
        0 => f32::MIN_POSITIVE / 2.0,
        0xFF => f32::NAN,
        _ => f32::from_bits(u32::from(byte) << 23),
    }
}

fn finite(byte: u8, fraction_bits: u8, bias: u8) -> f32 {
    let one = 1 << fraction_bits;
    let (exponent, fraction) = ((byte & !SIGN) / one, byte % one);
    let significand = if exponent == 0 { fraction } else { one + fraction };
    let magnitude = f32::from(significand) * e8m0(127 + exponent.max(1) - bias - fraction_bits);
    if byte & SIGN == 0 { magnitude } else { -magnitude }
}
