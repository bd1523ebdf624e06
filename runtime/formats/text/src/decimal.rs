//! The decimal boundary: real numbers become stored integers and back, with no binary float.

use std::fmt;
use std::io::{self, Write};

use mnc_graph::Scale;
use mnc_ops::constants::POWERS_OF_TEN;

/// `digits` takes no further digit from here on.
const FULL: u64 = 10_u64.pow(18);

/// The leading 19 significant digits of a decimal number. The rest cannot change a stored integer:
/// rounding halves away from zero looks only at the first digit that is dropped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Real {
    pub(crate) is_negative: bool,
    pub(crate) digits: u64,
    pub(crate) exponent: i64,
}

impl From<i64> for Real {
    #[inline]
    fn from(whole: i64) -> Real {
        Real { is_negative: whole < 0, digits: whole.unsigned_abs(), exponent: 0 }
    }
}

impl Real {
    /// The number `digits` × 10^`exponent`.
    pub fn new(digits: i128, exponent: i64) -> Real {
        let (mut magnitude, mut exponent) = (digits.unsigned_abs(), exponent);
        while magnitude >= u128::from(FULL) * 10 {
            (magnitude, exponent) = (magnitude / 10, exponent.saturating_add(1));
        }
        Real { is_negative: digits < 0, digits: magnitude as u64, exponent }
    }

    /// The digits and the exponent of [`Real::new`], with no trailing zero. Zero is `(0, 0)`.
    pub fn reduced(self) -> (i128, i64) {
        let (mut digits, mut exponent) = (self.digits, self.exponent);
        if digits == 0 {
            return (0, 0);
        }
        while digits.is_multiple_of(10) {
            (digits, exponent) = (digits / 10, exponent.saturating_add(1));
        }
        (if self.is_negative { -i128::from(digits) } else { digits.into() }, exponent)
    }

    #[inline]
    pub(crate) fn push_digit(&mut self, digit: u8) {
        if self.digits < FULL {
            self.digits = self.digits * 10 + u64::from(digit);
        } else {
            self.exponent += 1;
            // The last digit kept shows whether any later one was lost.
            self.digits += u64::from(digit != 0 && self.digits.is_multiple_of(10));
        }
    }

    #[inline]
    pub fn times_ten_to(self, power: i64) -> Real {
        Real { exponent: self.exponent.saturating_add(power), ..self }
    }

    /// The nearest integer, with halves away from zero, saturated to int64.
    #[inline]
    pub fn rounded(self) -> i64 {
        self.round().0
    }

    /// Like [`rounded`](Self::rounded), and tells whether a fraction was lost.
    #[inline]
    pub fn round(self) -> (i64, bool) {
        let power = |exponent: u64| POWERS_OF_TEN.get(usize::try_from(exponent).ok()?).copied();
        let (magnitude, is_inexact) =
            match (self.exponent >= 0, power(self.exponent.unsigned_abs())) {
                (true, power) => (self.digits.saturating_mul(power.unwrap_or(u64::MAX)), false),
                (false, Some(power)) => {
                    let (whole, fraction) = (self.digits / power, self.digits % power);
                    (whole + u64::from(fraction >= power / 2), fraction != 0)
                }
                (false, None) => (0, self.digits != 0),
            };
        let magnitude = i64::try_from(magnitude).unwrap_or(i64::MAX);
        (if self.is_negative { -magnitude } else { magnitude }, is_inexact)
    }
}

/// Scales, rounds and clamps the numbers of one source, and counts those that it changes.
pub struct Encoder {
    scale: Scale,
    rounded: u64,
    clamped: u64,
}

/// A number that the declared range admits and int32 does not. Prints as words that follow it.
#[derive(Debug, PartialEq, Eq)]
pub struct OutsideInt32 {
    places: u32,
}

impl Encoder {
    pub fn new(scale: Scale) -> Self {
        Encoder { scale, rounded: 0, clamped: 0 }
    }

    #[inline]
    pub fn encode(&mut self, real: Real) -> Result<i32, OutsideInt32> {
        let (scaled, is_inexact) = real.times_ten_to(self.scale.places.into()).round();
        self.rounded += u64::from(is_inexact);
        self.clamp(scaled)
    }

    /// The second half of [`encode`](Self::encode), for a number already in stored units.
    #[inline]
    pub fn clamp(&mut self, scaled: i64) -> Result<i32, OutsideInt32> {
        let Scale { places, lowest, highest } = self.scale;
        let stored = scaled.min(highest).max(lowest);
        self.clamped += u64::from(stored != scaled);
        i32::try_from(stored).map_err(|_| OutsideInt32 { places })
    }

    pub fn clamped(&self) -> u64 {
        self.clamped
    }

    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let rounded = rounding_note(self.rounded, self.scale);
        rounded.into_iter().chain(clamp_note(self.clamped, self.scale))
    }
}

pub fn rounding_note(rounded: u64, Scale { places, .. }: Scale) -> Option<String> {
    (rounded > 0).then(|| format!("{rounded} value(s) rounded to {places} decimal place(s)"))
}

pub fn clamp_note(clamped: u64, Scale { lowest, highest, .. }: Scale) -> Option<String> {
    (clamped > 0)
        .then(|| format!("{clamped} value(s) clamped to the quant range [{lowest}, {highest}]"))
}

impl fmt::Display for OutsideInt32 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.places;
        write!(f, "does not fit int32 at quantres={places}; lower quantres or narrow the range")
    }
}

/// Writes stored integers with a separator between them, each with exactly `places` decimals.
/// `out` should be buffered.
pub fn write_all(
    values: &[i32],
    places: u32,
    separator: &[u8],
    out: &mut impl Write,
) -> io::Result<()> {
    for (position, &stored) in values.iter().enumerate() {
        if position > 0 {
            out.write_all(separator)?;
        }
        write(stored, places, out)?;
    }
    Ok(())
}

/// Writes one stored integer with exactly `places` decimals.
#[inline]
pub fn write(stored: i32, places: u32, out: &mut impl Write) -> io::Result<()> {
    let mut text = [0; "-2.147483648".len()];
    let mut start = text.len();
    let mut prepend = |byte: u8| {
        start -= 1;
        text[start] = byte;
    };
    let mut rest = stored.unsigned_abs();
    for written in 0.. {
        if written > places && rest == 0 {
            break;
        }
        if written == places && places > 0 {
            prepend(b'.');
        }
        prepend(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    if stored < 0 {
        prepend(b'-');
    }
    out.write_all(&text[start..])
}
