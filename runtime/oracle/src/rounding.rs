//! The language's rounded division.

use num_traits::Signed;

/// The nearest integer to the quotient, with halves away from zero. The divisor is positive.
pub fn rounded_quotient<T: Signed + Clone>(dividend: T, divisor: T) -> T {
    let half = divisor.clone() / (T::one() + T::one());
    dividend.signum() * ((dividend.abs() + half) / divisor)
}
