//! The language's rounded divisions.

use std::ops::{Shl, Shr};

use mnc_ops::Rounding;
use num_traits::Signed;

/// The nearest integer to the quotient, with halves away from zero. The divisor is positive.
pub fn rounded_quotient<T: Signed + Clone>(dividend: T, divisor: T) -> T {
    let half = divisor.clone() / (T::one() + T::one());
    dividend.signum() * ((dividend.abs() + half) / divisor)
}

/// 0 for a zero divisor.
pub fn quotient(dividend: i128, divisor: i128, rounding: Rounding) -> i128 {
    let (dividend, divisor) = (dividend * divisor.signum(), divisor.abs());
    let Some(below) = dividend.checked_div_euclid(divisor) else { return 0 };
    let rest = dividend.rem_euclid(divisor);
    let is_nearer_above =
        |wins_ties: bool| 2 * rest > divisor || (2 * rest == divisor && wins_ties);
    below
        + i128::from(match rounding {
            Rounding::HalfAway => is_nearer_above(dividend > 0),
            Rounding::HalfEven => is_nearer_above(below % 2 != 0),
            Rounding::HalfUp => is_nearer_above(true),
            Rounding::Floor => false,
            Rounding::Trunc => dividend < 0 && rest != 0,
        })
}

/// The quotient by `2^places`, with halves rounded up.
pub fn nearest<T: Signed + Shl<u64, Output = T> + Shr<u64, Output = T>>(
    value: T,
    places: u64,
) -> T {
    (value + (T::one() << (places - 1))) >> places
}
