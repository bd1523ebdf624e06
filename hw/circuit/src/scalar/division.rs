//! Exact quotients and roots.

use mnc_netlist::{BigInt, Bounds, Signal};

use super::times;

/// Truncates toward zero, and gives zero for a zero divisor. `most` bounds the magnitude.
pub fn quotient<'n>(dividend: Signal<'n>, divisor: Signal<'n>, most: Option<BigInt>) -> Signal<'n> {
    let quotient = match divisor.abs().constant() {
        Some(magnitude) if magnitude == BigInt::ZERO => return divisor,
        Some(magnitude) => negated_if(divisor.less(0), by_constant(dividend, &magnitude)),
        None => {
            let magnitude = restoring(dividend.abs(), divisor.abs(), most);
            negated_if(dividend.less(0) ^ divisor.less(0), magnitude)
        }
    };
    divisor.equals(0).select(0, quotient)
}

/// The root rounded down, of a signal that is never negative.
pub fn root(square: Signal<'_>) -> Signal<'_> {
    let (zero, one) = (square.net.constant(0), square.net.constant(1));
    let (mut root, mut rest) = (zero, zero);
    for pair in (0..square.width().div_ceil(2)).rev() {
        let widened = rest.above(square >> (2 * pair), 2);
        let reduced = widened - root.above(one, 2);
        let fits = !reduced.less(0);
        root = root.above(fits, 1);
        rest = fits.select(reduced, widened).assume(&Bounds::new(0, root.bounds().high * 2));
    }
    root.assume(&square.bounds().map(|end| end.max(&BigInt::ZERO).sqrt()))
}

fn negated_if<'n>(flag: Signal<'n>, value: Signal<'n>) -> Signal<'n> {
    flag.select(-value, value)
}

/// One subtraction for each bit that the quotient can have. Neither operand is negative.
fn restoring<'n>(dividend: Signal<'n>, divisor: Signal<'n>, most: Option<BigInt>) -> Signal<'n> {
    let Bounds { low, high } = divisor.bounds();
    let greatest = dividend.bounds().high / low.max(1.into());
    let possible = Bounds::new(0, most.map_or(greatest.clone(), |most| greatest.min(most)));
    let remainders = Bounds::new(0, high.max(1.into()) - 1);
    let mut rest = (dividend >> possible.bits()).assume(&remainders);
    let mut quotient = dividend.net.constant(0);
    for bit in (0..possible.bits()).rev() {
        let widened = rest.above(dividend >> bit, 1);
        let reduced = widened - divisor;
        let fits = !reduced.less(0);
        quotient = quotient.above(fits, 1);
        rest = fits.select(reduced, widened).assume(&remainders);
    }
    quotient.assume(&possible)
}

/// Multiplies by the shortest reciprocal that is exact over the dividend's bounds.
fn by_constant<'n>(dividend: Signal<'n>, divisor: &BigInt) -> Signal<'n> {
    let (bounds, is_negative) = (dividend.bounds(), dividend.less(0));
    let places = divisor.bits() as u32 - 1;
    let quotient = if BigInt::from(1) << places == *divisor {
        (dividend + is_negative.select(divisor - 1, 0)) >> places
    } else {
        let reciprocal = |places: u32| (BigInt::from(1) << places) / divisor + 1;
        // The excess must move no product as far as the next multiple of 1 / divisor.
        let is_exact = |&places: &u32| {
            let power = BigInt::from(1) << places;
            (reciprocal(places) * divisor - &power) * bounds.magnitude() < power
        };
        let places = (places..).find(is_exact).expect("the excess is below the divisor");
        (times(dividend, dividend.net.constant(reciprocal(places))) >> places) + is_negative
    };
    quotient.assume(&bounds.map(|end| end / divisor))
}
