//! The spelling of a number, with the point or the comma as its decimal mark.

use crate::decimal::Real;

pub const GROUP_DIGITS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub fn other(self) -> Mark {
        match self {
            Mark::Point => Mark::Comma,
            Mark::Comma => Mark::Point,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Mark::Point => "point",
            Mark::Comma => "comma",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// It holds no mark.
    Whole(Real),
    /// Its spelling tells which mark is decimal: `1,5`, `0,125`, `1.234,5`, `1,234,567`.
    Shows(Mark, Real),
    /// Its one mark may as well group thousands: `1,234`.
    Ambiguous { mark: Mark, as_fraction: Real },
}

impl Number {
    /// Reads the whole text in one pass, or gives `None` if it is not a number.
    #[inline]
    pub fn scan(text: &[u8]) -> Option<Number> {
        let mut real = Real::default();
        let unsigned;
        (real.is_negative, unsigned) = split_sign(text);
        let (leading, rest) = take_digits(unsigned, &mut real);
        let Some((first_mark, rest)) = split_mark(rest) else {
            return (leading > 0).then_some(Number::Whole(real.times_ten_to(exponent(rest)?)));
        };
        let can_group = (1..=GROUP_DIGITS).contains(&leading) && unsigned[0] != b'0';
        let (mut trailing, mut rest) = take_digits(rest, &mut real);
        let (mut last_mark, mut is_grouped) = (first_mark, false);
        while let Some((mark, after)) = split_mark(rest) {
            if !can_group || trailing != GROUP_DIGITS || last_mark != first_mark {
                return None;
            }
            (last_mark, is_grouped) = (mark, true);
            (trailing, rest) = take_digits(after, &mut real);
        }
        let real = real.times_ten_to(exponent(rest)?);
        let as_fraction = real.times_ten_to(-(trailing as i64));
        match trailing {
            GROUP_DIGITS if can_group && !is_grouped && rest.is_empty() => {
                Some(Number::Ambiguous { mark: last_mark, as_fraction })
            }
            _ if is_grouped && last_mark == first_mark => {
                (trailing == GROUP_DIGITS).then_some(Number::Shows(last_mark.other(), real))
            }
            // `5.` is a number, but `5,` is more likely a number and a separator.
            0 if leading == 0 || last_mark == Mark::Comma => None,
            _ => Some(Number::Shows(last_mark, as_fraction)),
        }
    }

    /// The value where `decimal` is the decimal mark, if the spelling allows that.
    #[inline]
    pub fn value(self, decimal: Mark) -> Option<Real> {
        match self {
            Number::Whole(real) => Some(real),
            Number::Shows(mark, real) => (mark == decimal).then_some(real),
            Number::Ambiguous { mark, as_fraction } if mark == decimal => Some(as_fraction),
            Number::Ambiguous { as_fraction, .. } => {
                Some(as_fraction.times_ten_to(GROUP_DIGITS as i64))
            }
        }
    }
}

impl Real {
    /// Reads a sign, digits with an optional point, and an optional exponent.
    pub fn parse(text: &[u8]) -> Option<Real> {
        match Number::scan(text).filter(|_| !text.contains(&b','))? {
            Number::Shows(Mark::Comma, _) => None,
            Number::Whole(real) | Number::Shows(_, real) => Some(real),
            Number::Ambiguous { as_fraction, .. } => Some(as_fraction),
        }
    }

    /// The shortest decimal that reads back as this `f32`, or `None` if it is not finite.
    #[inline]
    pub fn from_f32(float: f32) -> Option<Real> {
        float.is_finite().then(|| Real::shortest(float))?
    }

    /// The shortest decimal that reads back as this `f64`, or `None` if it is not finite.
    #[inline]
    pub fn from_f64(float: f64) -> Option<Real> {
        float.is_finite().then(|| Real::shortest(float))?
    }

    fn shortest(float: impl ryu::Float) -> Option<Real> {
        Number::scan(ryu::Buffer::new().format_finite(float).as_bytes())?.value(Mark::Point)
    }
}

/// Whether the text starts with a minus, and what follows its sign.
#[inline]
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        // The three bytes are U+2212, the typographic minus.
        [b'-', rest @ ..] | [0xE2, 0x88, 0x92, rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

#[inline]
fn split_mark(text: &[u8]) -> Option<(Mark, &[u8])> {
    match text {
        [b'.', rest @ ..] => Some((Mark::Point, rest)),
        [b',', rest @ ..] => Some((Mark::Comma, rest)),
        _ => None,
    }
}

/// Appends the leading digits to `real`, and gives their count and what follows them.
#[inline]
fn take_digits<'a>(text: &'a [u8], real: &mut Real) -> (usize, &'a [u8]) {
    let mut rest = text;
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        real.push_digit(digit - b'0');
        rest = after;
    }
    (text.len() - rest.len(), rest)
}

/// Reads what follows the digits, which is nothing or an exponent. A huge one saturates.
#[inline]
fn exponent(text: &[u8]) -> Option<i64> {
    let (is_negative, digits) = match text {
        [] => return Some(0),
        [b'e' | b'E', rest @ ..] => split_sign(rest),
        _ => return None,
    };
    let append = |total: i64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| total.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    let magnitude = digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())?;
    Some(if is_negative { -magnitude } else { magnitude })
}
