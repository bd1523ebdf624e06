//! The series in binary fixed point behind the functions that are not tables, as
//! `docs/functions.md` defines them. With 30 places, every product fits 64 bits.

use std::iter::successors;

use mnc_ops::constants::{ERFC_PLACES, ERFC_SERIES, LN_2, LOG2_E, PI, PLACES, TWO_OVER_PI};
use mnc_primitives::{Scalar, Term};

#[derive(Clone, Copy)]
pub struct Fixed {
    pub places: i64,
    pub one: i64,
}

impl Fixed {
    pub fn new(places: i64) -> Fixed {
        Fixed { places, one: 1 << places }
    }

    pub fn for_unit(unit: i64) -> Fixed {
        Fixed::new(i64::from(i64::BITS - unit.leading_zeros() + 10).max(30))
    }

    pub fn whole(self, value: Term) -> Term {
        value.nearest(self.places)
    }

    /// One of the language's constants, with this many further places.
    pub fn constant(self, constant: i128, further: i64) -> i128 {
        constant >> (i64::from(PLACES) - self.places - further)
    }

    pub fn quarter_turns(self, radians: Term, unit: i64) -> Term {
        // Only a large unit has more than 30 places, so the factor fits.
        let turns = radians * (self.constant(TWO_OVER_PI, 31) / i128::from(unit)) as i64;
        turns.apply(Scalar::Wrap(self.places as u32 + 33)) >> 31
    }

    pub fn sine(self, quarter_turns: Term) -> Term {
        let turn = quarter_turns.apply(Scalar::Wrap(self.places as u32 + 2));
        let u = turn.abs().min(-turn.abs() + 2 * self.one).between(0, self.one);
        let quarter = self.constant(PI, -1);
        let coefficients =
            self.alternating(quarter, (quarter * quarter) >> self.places, |k| 2 * k * (2 * k + 1));
        let size = self.times(self.sum(&coefficients, self.times(u, u)), u).min(self.one);
        u.equals(self.one).select(self.one, size).between(0, self.one).signed_as(turn)
    }

    /// `2^-x`, for an `x` from 0 to 100.
    pub fn halved(self, x: Term) -> Term {
        let coefficients = self.alternating(self.one.into(), self.constant(LN_2, 0), |k| k);
        self.sum(&coefficients, x & (self.one - 1)).between(0, self.one) >> (x >> self.places)
    }

    /// `e^-x`, for a stored integer that is not negative.
    pub fn decay(self, stored: Term, unit: i64) -> Term {
        self.halved(self.scaled(stored.min(32 * unit), unit, LOG2_E))
    }

    /// `erfc(x · factor / √log₂e)`, for a stored integer that is not negative.
    pub fn erfc(self, stored: Term, unit: i64, factor: i128) -> Term {
        let z = self.scaled(stored.min(8 * unit), unit, factor);
        let t = (z.number(self.one) << self.places) / (((z * 3) >> 3) + self.one);
        let coefficients = ERFC_SERIES.map(|it| it >> (i64::from(ERFC_PLACES) - self.places));
        let power = self.halved(((z >> 2) * (z >> 2)) >> (self.places - 4));
        self.times(self.times(self.sum(&coefficients, t), t), power).clamp(0, self.one)
    }

    /// The logarithm of a number from 1 to 2.
    pub fn log_to_two(self, x: Term) -> Term {
        let z = (((x - self.one) << self.places) / (x + self.one)).between(0, self.one / 3);
        let coefficients = Vec::from_iter((0..=self.places / 3).map(|k| self.one / (2 * k + 1)));
        self.times(self.sum(&coefficients, self.times(z, z)), z) * 2
    }

    /// The logarithm of a positive integer.
    pub fn log(self, x: Term) -> Term {
        let twos = x.apply(Scalar::Bits) - 1;
        let mantissa = ((x << self.places) >> twos).between(self.one, 2 * self.one);
        self.log_to_two(mantissa) + ((twos * self.constant(LN_2, 6) as i64) >> 6)
    }

    fn scaled(self, stored: Term, unit: i64, constant: i128) -> Term {
        (stored * (self.constant(constant, 26) / i128::from(unit)) as i64) >> 26
    }

    fn times<'b>(self, a: Term<'b>, b: Term<'b>) -> Term<'b> {
        (a * b) >> self.places
    }

    fn sum<'b>(self, coefficients: &[i64], x: Term<'b>) -> Term<'b> {
        let terms = coefficients.iter().rev().map(|&it| x.number(it));
        terms.reduce(|higher, next| self.times(higher, x) + next).expect("a series has terms")
    }

    /// Each coefficient is the last times the factor over its divisor, until that is 0.
    fn alternating(self, first: i128, factor: i128, divisor: fn(i128) -> i128) -> Vec<i64> {
        let next = |&(k, size): &(i128, i128)| {
            Some((k + 1, ((size * factor) >> self.places) / divisor(k + 1)))
        };
        let sizes = successors(Some((0, first)), next).take_while(|&(_, size)| size > 0);
        sizes.map(|(k, size)| if k % 2 == 0 { size as i64 } else { -size as i64 }).collect()
    }
}
