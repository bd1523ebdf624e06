//! Interval arithmetic on exact values, before they wrap.

use std::ops::{Add, Mul, Neg, Sub};

use super::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl From<Range> for Interval {
    fn from(range: Range) -> Self {
        Interval::new(range.low, range.high)
    }
}

impl Interval {
    pub const ZERO: Interval = Interval { low: 0, high: 0 };

    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Self {
        Interval { low: low.into(), high: high.into() }
    }

    pub fn around_zero(magnitude: i128) -> Self {
        Interval::new(-magnitude, magnitude)
    }

    pub fn union(self, other: Interval) -> Self {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// The image under a function that never falls.
    pub fn map(self, rising: impl Fn(i128) -> i128) -> Self {
        Interval::new(rising(self.low), rising(self.high))
    }

    pub fn abs(self) -> Self {
        Interval::new(self.low.max(-self.high).max(0), self.magnitude())
    }

    /// Truncating division, in which a zero divisor gives zero.
    pub fn divided_by(self, divisor: Interval) -> Self {
        let sides = [
            Interval::new(divisor.low, divisor.high.min(-1)),
            Interval::new(divisor.low.max(1), divisor.high),
        ];
        let quotients = sides.into_iter().filter(|side| side.low <= side.high);
        let zero = (divisor.low <= 0 && divisor.high >= 0).then_some(Interval::ZERO);
        let all =
            quotients.map(|side| self.at_corners(side, |left, right| left / right)).chain(zero);
        all.reduce(Interval::union).unwrap_or(Interval::ZERO)
    }

    pub fn fits_int32(self) -> bool {
        i32::try_from(self.low).is_ok() && i32::try_from(self.high).is_ok()
    }

    /// An interval that wraps as a whole keeps its width.
    pub fn wrapped(self) -> Range {
        let (low, high) = (self.low as i32, self.high as i32);
        if i128::from(high) - i128::from(low) == self.high - self.low {
            Range { low, high }
        } else {
            Range::ANY
        }
    }

    pub fn clamped(self, bounds: Range) -> Range {
        let clamp = |value: i128| value.clamp(bounds.low.into(), bounds.high.into()) as i32;
        Range { low: clamp(self.low), high: clamp(self.high) }
    }

    fn at_corners(self, other: Interval, function: impl Fn(i128, i128) -> i128) -> Self {
        let edge = |left| {
            let ends = [function(left, other.low), function(left, other.high)];
            Interval::new(ends[0].min(ends[1]), ends[0].max(ends[1]))
        };
        edge(self.low).union(edge(self.high))
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Interval::new(self.low + other.low, self.high + other.high)
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Interval::new(-self.high, -self.low)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.at_corners(other, |left, right| left * right)
    }
}
