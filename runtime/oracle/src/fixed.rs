//! The series in binary fixed point behind the functions that are not tables, as
//! `docs/functions.md` defines them.

use mnc_ops::constants::{ERFC_PLACES, ERFC_SERIES, LN_2, LOG2_E, PI, PLACES, TWO_OVER_PI};

/// An argument is brought into fixed point by a factor with this many further places.
const FACTOR_PLACES: u32 = 26;

pub struct Fixed {
    pub places: u32,
    pub one: i128,
    /// The coefficients of `sin(π/2·u) / u` in `u²`, and of `2^-f` in `f`.
    sine: Vec<i128>,
    halving: Vec<i128>,
}

impl Fixed {
    pub fn new(places: u32) -> Fixed {
        let (one, half_pi, ln_2) =
            (1 << places, PI >> (PLACES + 1 - places), LN_2 >> (PLACES - places));
        let series = |mut term: i128, factor: i128, divisor: fn(i128) -> i128| {
            let mut terms = Vec::new();
            while term != 0 {
                terms.push(if terms.len() % 2 == 0 { term } else { -term });
                term = ((term * factor) >> places) / divisor(terms.len() as i128);
            }
            terms
        };
        let sine = series(half_pi, (half_pi * half_pi) >> places, |k| 2 * k * (2 * k + 1));
        Fixed { places, one, sine, halving: series(one, ln_2, |k| k) }
    }

    /// With places enough for results at this unit.
    pub fn for_unit(unit: i128) -> Fixed {
        Fixed::new((unit.max(1).ilog2() + 11).max(30))
    }

    /// The nearest whole number, with halves rounded up.
    pub fn whole(&self, value: i128) -> i128 {
        (value + self.one / 2).div_euclid(self.one)
    }

    fn times(&self, a: i128, b: i128) -> i128 {
        (a * b).div_euclid(self.one)
    }

    fn sum(&self, coefficients: impl DoubleEndedIterator<Item = i128>, x: i128) -> i128 {
        coefficients.rev().fold(0, |higher, coefficient| coefficient + self.times(higher, x))
    }

    /// A stored integer times a constant, in fixed point.
    fn scaled(&self, stored: i128, unit: i128, constant: i128, further: u32) -> i128 {
        (stored * ((constant >> (PLACES - self.places - further)) / unit)) >> further
    }

    pub fn quarter_turns(&self, radians: i128, unit: i128) -> i128 {
        self.scaled(radians, unit, TWO_OVER_PI, 31)
    }

    pub fn sine(&self, quarter_turns: i128) -> i128 {
        let turn = quarter_turns.rem_euclid(4 * self.one);
        let (sign, half) = if turn < 2 * self.one { (1, turn) } else { (-1, turn - 2 * self.one) };
        sign * match half.min(2 * self.one - half) {
            u if u == self.one => u,
            u => self.times(self.sum(self.sine.iter().copied(), self.times(u, u)), u).min(self.one),
        }
    }

    /// `2^-x`.
    pub fn halved(&self, x: i128) -> i128 {
        self.sum(self.halving.iter().copied(), x % self.one) >> (x / self.one).min(100)
    }

    /// `e^-x`, for a stored integer that is not negative.
    pub fn decay(&self, stored: i128, unit: i128) -> i128 {
        self.halved(self.scaled(stored.min(32 * unit), unit, LOG2_E, FACTOR_PLACES))
    }

    /// `erfc(x · factor / √log₂e)`, for a stored integer that is not negative.
    pub fn erfc(&self, stored: i128, unit: i128, factor: i128) -> i128 {
        let z = self.scaled(stored.min(8 * unit), unit, factor, FACTOR_PLACES);
        let t = self.one * self.one / (self.one + 3 * z / 8);
        let coefficients =
            ERFC_SERIES.iter().map(|&it| i128::from(it) >> (ERFC_PLACES - self.places));
        let power = self.halved(((z / 4).pow(2) * 16) >> self.places);
        self.times(self.times(self.sum(coefficients, t), t), power).clamp(0, self.one)
    }

    /// The logarithm of a number from 1 to 2.
    pub fn log_to_two(&self, x: i128) -> i128 {
        let z = (x - self.one) * self.one / (x + self.one);
        let coefficients = (0..=self.places / 3).map(|k| self.one / i128::from(2 * k + 1));
        2 * self.times(self.sum(coefficients, self.times(z, z)), z)
    }

    /// The logarithm of a positive integer.
    pub fn log(&self, x: i128) -> i128 {
        let twos = x.ilog2();
        let of_twos = i128::from(twos) * (LN_2 >> (PLACES - self.places - 6)) / 64;
        self.log_to_two((x << self.places) >> twos) + of_twos
    }
}
