//! Exact division by powers of ten, with halves rounded to even.
//!
//! CPUs have no vector integer division, so narrow dividends go through a binary float. Let `p / d`
//! be a quotient of integers that the type holds exactly, and let the type have `n` fraction bits.
//! Unless the quotient is a half, which the type also holds, it lies at least `1 / 2d` from one.
//! IEEE division errs by less than `|p| / d * 2^-(n + 1)`, so for `|p| < 2^n` the float stays on
//! the same side of every half, and rounds to the same integer.

use bytemuck::Pod;
use mnc_ops::constants::POWERS_OF_TEN;

#[inline]
pub fn power_of_ten(exponent: u32) -> Option<u64> {
    POWERS_OF_TEN.get(exponent as usize).copied()
}

pub trait Float: Pod {
    /// The dividends that it serves are less than this in magnitude.
    const BOUND: u64;

    /// `10^exponent`, or an exact power that is large enough to make every quotient 0.
    fn divisor(exponent: u32) -> Self;
    fn from_integer(integer: i32) -> Self;
    /// `self * 2^bits + low`.
    fn append(self, bits: u32, low: i32) -> Self;
    /// The nearest integer to the quotient, wrapped to int32.
    fn rounded_quotient(self, divisor: Self) -> i32;
}

macro_rules! float {
    ($type:ty, $last_exact_power:literal) => {
        impl Float for $type {
            const BOUND: u64 = 1 << (<$type>::MANTISSA_DIGITS - 2);

            #[inline(always)]
            fn divisor(exponent: u32) -> Self {
                const POWERS: [$type; $last_exact_power + 1] = {
                    let mut powers = [1.0; $last_exact_power + 1];
                    let mut exponent = 1;
                    while exponent < powers.len() {
                        powers[exponent] = powers[exponent - 1] * 10.0;
                        exponent += 1;
                    }
                    powers
                };
                POWERS[exponent.min($last_exact_power) as usize]
            }

            #[inline(always)]
            fn from_integer(integer: i32) -> Self {
                integer as Self
            }

            #[inline(always)]
            fn append(self, bits: u32, low: i32) -> Self {
                self * (1 << bits) as Self + low as Self
            }

            #[inline(always)]
            fn rounded_quotient(self, divisor: Self) -> i32 {
                // Near this number floats are one apart, so the sum rounds to an integer and its
                // low bits count from there.
                const ORIGIN: $type = (3 * <$type as Float>::BOUND) as $type;
                (self / divisor + ORIGIN).to_bits().wrapping_sub(ORIGIN.to_bits()) as i32
            }
        }
    };
}

float!(f32, 10);
float!(f64, 22);

/// `10^exponent` wrapped to int32.
#[inline(always)]
pub fn wrapped_power_of_ten(exponent: u32) -> i32 {
    // From here on the power is a multiple of 2^32.
    const POWERS: [i32; 33] = {
        let mut powers = [0; 33];
        let mut exponent = 0;
        while exponent < powers.len() {
            powers[exponent] = 10_i32.wrapping_pow(exponent as u32);
            exponent += 1;
        }
        powers
    };
    POWERS[exponent.min(32) as usize]
}

/// The nearest integer to `dividend / 10^exponent`, for an exponent up to 36.
pub fn wide_quotient(dividend: i128, exponent: u32) -> i128 {
    let divisor = 10_i128.pow(exponent);
    let quotient = dividend.div_euclid(divisor);
    let remainder = dividend - quotient * divisor;
    quotient + i128::from(2 * remainder + (quotient & 1) > divisor)
}
