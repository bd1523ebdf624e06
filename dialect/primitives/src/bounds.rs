//! Interval arithmetic on exact integers. Bounds decide the width of a value, or of a wire.

use std::fmt;
use std::ops::{Add, Mul, Sub};

use num_bigint::BigInt;
use num_traits::{One, Signed};

/// Inclusive bounds. A value that is never negative is unsigned, and any other is two's
/// complement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub low: BigInt,
    pub high: BigInt,
}

impl Bounds {
    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        Bounds { low: low.into(), high: high.into() }
    }

    pub fn point(value: impl Into<BigInt>) -> Self {
        let value = value.into();
        Bounds::new(value.clone(), value)
    }

    pub fn flag() -> Self {
        Bounds::new(0, 1)
    }

    pub fn int32() -> Self {
        Bounds::new(i32::MIN, i32::MAX)
    }

    /// All that a wire of this width can hold.
    pub fn of_width(bits: u32, is_signed: bool) -> Self {
        let span = BigInt::one() << (bits - u32::from(is_signed));
        Bounds::new(if is_signed { -&span } else { BigInt::ZERO }, span - 1)
    }

    /// The least bounds that hold every value, or zero alone if there is none.
    pub fn around(values: impl IntoIterator<Item = i64>) -> Self {
        let ends = values.into_iter().map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0));
        Bounds::new(low, high)
    }

    /// The least bounds that hold all of these, or zero alone if there are none.
    pub fn covering(all: impl IntoIterator<Item = Bounds>) -> Self {
        all.into_iter().reduce(|a, b| a.union(&b)).unwrap_or_else(|| Bounds::point(0))
    }

    pub fn is_signed(&self) -> bool {
        self.low.is_negative()
    }

    pub fn bits(&self) -> u32 {
        let digits = |end: &BigInt| if end.is_negative() { (!end).bits() } else { end.bits() };
        (digits(&self.low).max(digits(&self.high)) as u32 + u32::from(self.is_signed())).max(1)
    }

    /// The width in two's complement.
    pub fn signed_bits(&self) -> u32 {
        self.bits() + u32::from(!self.is_signed())
    }

    /// Both ends, if they fit the type.
    pub fn ends<T: for<'a> TryFrom<&'a BigInt>>(&self) -> Option<(T, T)> {
        T::try_from(&self.low).ok().zip(T::try_from(&self.high).ok())
    }

    /// All that a wire for these bounds can hold.
    pub fn filled(&self) -> Self {
        Bounds::of_width(self.bits(), self.is_signed())
    }

    pub fn constant(&self) -> Option<&BigInt> {
        (self.low == self.high).then_some(&self.low)
    }

    pub fn magnitude(&self) -> BigInt {
        self.low.abs().max(self.high.abs())
    }

    pub fn contains(&self, other: &Bounds) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn union(&self, other: &Bounds) -> Self {
        Bounds::new((&self.low).min(&other.low).clone(), (&self.high).max(&other.high).clone())
    }

    pub fn intersection(&self, other: &Bounds) -> Option<Self> {
        let (low, high) = ((&self.low).max(&other.low), (&self.high).min(&other.high));
        (low <= high).then(|| Bounds::new(low.clone(), high.clone()))
    }

    /// The image under a function that never falls.
    pub fn map(&self, rising: impl Fn(&BigInt) -> BigInt) -> Self {
        Bounds::new(rising(&self.low), rising(&self.high))
    }

    pub fn clamp(&self, limits: &Bounds) -> Self {
        self.map(|end| end.clamp(&limits.low, &limits.high).clone())
    }

    pub fn abs(&self) -> Self {
        Bounds::new(self.low.clone().max(-&self.high).max(BigInt::ZERO), self.magnitude())
    }

    /// Rounds toward zero, and gives 0 for a zero divisor.
    pub fn divided_by(&self, divisor: &Bounds) -> Self {
        let divisors = [divisor.low.clone(), (-1).into(), 0.into(), 1.into(), divisor.high.clone()];
        let divisors =
            divisors.into_iter().filter(|by| (&divisor.low..=&divisor.high).contains(&by));
        let quotients = |by| [&self.low, &self.high].map(|end| end.checked_div(&by));
        Bounds::covering(
            divisors.flat_map(quotients).map(|it| Bounds::point(it.unwrap_or_default())),
        )
    }

    /// What a wire for these bounds reads when it is given the low bits of `value`.
    pub fn wrap(&self, value: &BigInt) -> BigInt {
        let Bounds { low, high } = self.filled();
        ((value - &low) & (high - &low)) + low
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.low, self.high)
    }
}

impl Add for Bounds {
    type Output = Bounds;

    fn add(self, other: Bounds) -> Bounds {
        Bounds::new(self.low + other.low, self.high + other.high)
    }
}

impl Sub for Bounds {
    type Output = Bounds;

    fn sub(self, other: Bounds) -> Bounds {
        Bounds::new(self.low - other.high, self.high - other.low)
    }
}

impl Mul for Bounds {
    type Output = Bounds;

    fn mul(self, other: Bounds) -> Bounds {
        let Bounds { low, high } = &self;
        let mut corners =
            [low * &other.low, low * &other.high, high * &other.low, high * &other.high];
        corners.sort();
        let [low, _, _, high] = corners;
        Bounds { low, high }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_width_is_the_least_that_holds_both_ends() {
        let ends = [(0, 0), (0, 16), (0, 255), (-1, 0), (-128, 127), (-129, 0), (-1, 128)];
        assert_eq!(ends.map(|(low, high)| Bounds::new(low, high).bits()), [1, 5, 8, 1, 8, 9, 9]);
    }

    #[test]
    fn wrapping_keeps_the_low_bits() {
        assert_eq!(Bounds::new(-100, 100).wrap(&200.into()), (-56).into());
        assert_eq!(Bounds::new(3, 9).wrap(&(-1).into()), 15.into());
    }
}
