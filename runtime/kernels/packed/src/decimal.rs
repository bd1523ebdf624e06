//! Exact decimal numbers, which the packer takes.

use core::cmp::Ordering;
use core::fmt;

use crate::rounding::power_of_ten;

/// `digits * 10^exponent`, with a sign.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal {
    pub is_negative: bool,
    pub digits: u64,
    pub exponent: i32,
}

impl Decimal {
    pub const ZERO: Decimal = Decimal { is_negative: false, digits: 0, exponent: 0 };

    /// The number that `stored` stands for at `places` decimal places.
    pub fn scaled(stored: i64, places: i32) -> Decimal {
        Decimal { is_negative: stored < 0, digits: stored.unsigned_abs(), exponent: -places }
    }

    /// The decimal places that it needs.
    #[inline]
    pub fn places(mut self) -> u32 {
        if self.digits == 0 {
            return 0;
        }
        while self.exponent < 0 && self.digits.is_multiple_of(10) {
            (self.digits, self.exponent) = (self.digits / 10, self.exponent + 1);
        }
        self.exponent.min(0).unsigned_abs()
    }

    /// The power of ten of its first digit. Zero has none.
    #[inline]
    pub(crate) fn order(self) -> Option<i32> {
        Some(self.digits.checked_ilog10()? as i32 + self.exponent)
    }

    #[inline]
    pub fn compare_magnitude(self, other: Decimal) -> Ordering {
        let common = self.exponent.min(other.exponent);
        // A shift past the table outweighs any digits.
        let aligned = |value: Decimal| {
            let factor = power_of_ten(value.exponent.abs_diff(common));
            u128::from(value.digits) * factor.map_or(1 << 64, u128::from)
        };
        aligned(self).cmp(&aligned(other))
    }

    /// The greater of the two magnitudes.
    #[inline]
    pub fn max_magnitude(self, other: Decimal) -> Decimal {
        let greater = if self.compare_magnitude(other).is_lt() { other } else { self };
        Decimal { is_negative: false, ..greater }
    }

    /// The magnitude at `places` decimal places, with halves rounded to even and saturated, and by
    /// how much the rounding moved it.
    #[inline]
    pub fn magnitude_at(self, places: i32) -> (u64, Decimal) {
        let shift = self.exponent + places;
        let (rounded, error) = match (shift >= 0, power_of_ten(shift.unsigned_abs())) {
            (true, power) => (self.digits.saturating_mul(power.unwrap_or(u64::MAX)), 0),
            (false, None) => (0, self.digits),
            (false, Some(power)) => {
                let (quotient, below) = (self.digits / power, self.digits % power);
                let above = power - below;
                (quotient + u64::from(below + quotient % 2 > above), below.min(above))
            }
        };
        (rounded, Decimal { is_negative: false, digits: error, exponent: self.exponent })
    }
}

/// Prints every digit, with an exponent only where more than a few zeros would be needed.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(order) = self.order() else { return f.write_str("0") };
        let Decimal { is_negative, mut digits, mut exponent } = *self;
        while digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        let shown_exponent = if (-7..10).contains(&order) { 0 } else { order };
        let shift = exponent - shown_exponent;
        let (digits, power) = (u128::from(digits), 10_u128.pow(shift.unsigned_abs()));
        f.write_str(if is_negative { "-" } else { "" })?;
        match shift.unsigned_abs() as usize {
            _ if shift >= 0 => write!(f, "{}", digits * power)?,
            places => write!(f, "{}.{:0places$}", digits / power, digits % power)?,
        }
        if shown_exponent == 0 { Ok(()) } else { write!(f, "e{shown_exponent}") }
    }
}
