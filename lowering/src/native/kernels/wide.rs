//! Exact roots and quotients of integers wider than a register, as shared scalar functions.
//!
//! They work in 256 bits or more, which LLVM expands in line, so no call leaves the object.

use super::scope::Scope;
use crate::native::emit::{Builder, Function, Ty, Val};

pub const BITS: u32 = 256;

/// The floor of the root of a value that is not negative.
pub fn root<'b>(scope: &Scope<'b>, value: Val<'b>) -> Val<'b> {
    if !scope.has_floats {
        call(scope.b, "root_by_digits", &[value], |b, arguments| root_by_digits(b, arguments[0]))
    } else {
        call(scope.b, "root_by_estimate", &[value], |b, arguments| {
            root_by_estimate(b, arguments[0])
        })
    }
}

/// The quotient rounded toward zero, or 0 for a zero divisor.
pub fn quotient<'b>(b: &'b Builder<'b>, dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    call(b, "quotient", &[dividend, divisor], |b, arguments| {
        let (dividend, divisor) = (arguments[0].abs(), arguments[1].abs().max(1));
        let narrow =
            || dividend.to_int(64).unsigned_div(divisor.to_int(64)).to_unsigned(dividend.ty.bits());
        let quotient = b.either(((dividend | divisor) >> 64).eq(0), narrow, || {
            long_division(b, dividend, divisor)
        });
        arguments[1]
            .ne(0)
            .select((arguments[0] ^ arguments[1]).lt(0).select(-quotient, quotient), 0)
    })
}

/// LLVM would narrow its own to 128 bits where it can, and then call a library.
fn long_division<'b>(b: &'b Builder<'b>, dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    let gap = (divisor.leading_zeros() - dividend.leading_zeros()).to_int(64).max(0);
    let start = [b.constant(dividend.ty, 0), dividend, divisor << gap.to_int(dividend.ty.bits())];
    b.fold([b.index(0), gap + 1], 1, &start, |_, carried| {
        let (quotient, rest, step) = (carried[0], carried[1], carried[2]);
        let fits = rest.ge(step);
        vec![
            (quotient << 1) | fits.to_unsigned(rest.ty.bits()),
            rest - fits.select(step, 0),
            step >> 1,
        ]
    })[0]
}

/// Like [`quotient`], with halves rounded away from zero. The divisor is not negative.
pub fn rounded_quotient<'b>(b: &'b Builder<'b>, dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    let (dividend, half) = (dividend.to_int(BITS), divisor >> 1);
    quotient(b, dividend + dividend.lt(0).select(-half, half), divisor)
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
    let ty = Ty::int(arguments[0].ty.bits().max(BITS));
    let (name, parameters) = (&format!("{name}_{}", ty.bits()), &[ty; 2][..arguments.len()]);
    let function = Function { name, parameters, result: Some(ty), ..Function::default() };
    b.library.define(function, b.location(), |b, parameters| Some(body(b, parameters)));
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_int(ty.bits())).collect();
    b.call(name, &arguments, Some(ty)).expect("it has a result")
}

fn root_by_digits<'b>(b: &'b Builder<'b>, value: Val<'b>) -> Val<'b> {
    let digits = (b.index(i64::from(value.ty.bits()) + 1) - value.leading_zeros().to_int(64)) >> 1;
    let top = b.constant(value.ty, 1) << ((digits - 1).max(0) * 2).to_int(value.ty.bits());
    b.fold([b.index(0), digits], 1, &[b.constant(value.ty, 0), value, top], |_, carried| {
        let (root, rest, bit) = (carried[0], carried[1], carried[2]);
        let fits = rest.ge(root + bit);
        vec![(root >> 1) + fits.select(bit, 0), rest - fits.select(root + bit, 0), bit >> 2]
    })[0]
}

fn root_by_estimate<'b>(b: &'b Builder<'b>, value: Val<'b>) -> Val<'b> {
    // Below 2^100 the root has 50 bits, so binary64 is off by at most one.
    let bits = value.ty.bits();
    let corrected = || {
        let (estimate, value) = (to_float(value).sqrt().to_int(64), value.to_int(128));
        let is_within = |root: Val<'b>| {
            (root.to_unsigned(128) * root.to_unsigned(128)).le(value).to_unsigned(64)
        };
        (estimate - 1 + is_within(estimate) + is_within(estimate + 1)).to_unsigned(bits)
    };
    b.either((value >> 100).eq(0), corrected, || root_by_digits(b, value))
}
