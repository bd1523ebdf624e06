//! One product, as shifts and adds where that is cheaper than a multiplier.

use mnc_netlist::{Signal, balanced};

/// A lone constant of more signed digits is left to a multiplier.
const MOST_DIGITS: usize = 5;

/// The canonical signed digits, as shifts and whether each is negative.
pub fn digits(value: i64) -> Vec<(u32, bool)> {
    let (mut digits, mut rest) = (Vec::new(), i128::from(value));
    while rest != 0 {
        let shift = rest.trailing_zeros();
        let is_negative = rest >> shift & 2 != 0;
        rest -= (if is_negative { -1 } else { 1 }) << shift;
        digits.push((shift, is_negative));
    }
    digits
}

/// A product, with no multiplier if one factor is a simple constant.
pub fn times<'n>(left: Signal<'n>, right: Signal<'n>) -> Signal<'n> {
    let by_adders = |x: Signal<'n>, factor: Signal<'n>| {
        let digits = digits(factor.constant()?.try_into().ok()?);
        let sum = |sign: bool| {
            let terms = digits.iter().filter(|digit| digit.1 == sign).map(|digit| x << digit.0);
            balanced(terms, |a, b| a + b).unwrap_or_else(|| x.net.constant(0))
        };
        let is_simple = digits.len() <= MOST_DIGITS && x.constant().is_none();
        is_simple.then(|| (sum(false) - sum(true)).assume(&(x.bounds() * factor.bounds())))
    };
    by_adders(left, right).or_else(|| by_adders(right, left)).unwrap_or_else(|| left * right)
}
