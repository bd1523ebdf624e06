//! Exact roots and quotients of integers wider than a register, as shared scalar functions.
//!
//! They work in 256 bits, which LLVM expands in line, so no call leaves the object.

use super::body::Body;
use crate::native::emit::{Builder, Function, Ty, Val};

pub const BITS: u32 = 256;
const WIDE: Ty = Ty::int(BITS);

/// The floor of the root of a value that is not negative.
pub fn root<'b>(body: &Body<'b>, value: Val<'b>) -> Val<'b> {
    if body.lanes == 1 {
        call(body.b, "root_by_digits", &[value], |b, arguments| root_by_digits(b, arguments[0]))
    } else {
        call(body.b, "root_by_estimate", &[value], |b, arguments| root_by_estimate(b, arguments[0]))
    }
}

/// The quotient with halves rounded away from zero, or 0 for a zero divisor.
pub fn rounded_quotient<'b>(body: &Body<'b>, dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    call(body.b, "rounded_quotient", &[dividend, divisor], |b, arguments| {
        let (dividend, divisor) = (arguments[0], arguments[1].max(1));
        let raised = dividend.abs() + (divisor >> 1);
        let narrow = || raised.to_int(64).unsigned_div(divisor.to_int(64)).to_unsigned(BITS);
        let quotient =
            b.either(((raised | divisor) >> 64).eq(0), narrow, || raised.unsigned_div(divisor));
        arguments[1].ne(0).select(dividend.lt(0).select(-quotient, quotient), 0)
    })
}

/// A value below 2^120 that is not negative, to within one part in 2^52.
pub fn to_float(value: Val<'_>) -> Val<'_> {
    const HALF: i64 = 60;
    let [high, low] =
        [value >> HALF, value & ((1 << HALF) - 1)].map(|half| half.to_int(64).to_float());
    high * (1_i64 << HALF) as f64 + low
}

fn call<'b>(
    b: &'b Builder<'b>,
    name: &str,
    arguments: &[Val<'b>],
    body: impl for<'f> FnOnce(&'f Builder<'f>, &[Val<'f>]) -> Val<'f>,
) -> Val<'b> {
    let function = Function {
        name,
        parameters: &[WIDE; 2][..arguments.len()],
        result: Some(WIDE),
        ..Function::default()
    };
    b.library.define(function, b.location(), |b, parameters| Some(body(b, parameters)));
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_int(BITS)).collect();
    b.call(name, &arguments, Some(WIDE)).expect("it has a result")
}

fn root_by_digits<'b>(b: &'b Builder<'b>, value: Val<'b>) -> Val<'b> {
    let digits = (b.index(i64::from(BITS) + 1) - value.leading_zeros().to_int(64)) >> 1;
    let top = b.constant(WIDE, 1) << ((digits - 1).max(0) * 2).to_int(BITS);
    b.fold([b.index(0), digits], 1, &[b.constant(WIDE, 0), value, top], |_, carried| {
        let (root, rest, bit) = (carried[0], carried[1], carried[2]);
        let fits = rest.ge(root + bit);
        vec![(root >> 1) + fits.select(bit, 0), rest - fits.select(root + bit, 0), bit >> 2]
    })[0]
}

fn root_by_estimate<'b>(b: &'b Builder<'b>, value: Val<'b>) -> Val<'b> {
    // Below 2^100 the root has 50 bits, so binary64 is off by at most one.
    let corrected = || {
        let (estimate, value) = (to_float(value).sqrt().to_int(64), value.to_int(128));
        let is_within = |root: Val<'b>| {
            (root.to_unsigned(128) * root.to_unsigned(128)).le(value).to_unsigned(64)
        };
        (estimate - 1 + is_within(estimate) + is_within(estimate + 1)).to_unsigned(BITS)
    };
    b.either((value >> 100).eq(0), corrected, || root_by_digits(b, value))
}
