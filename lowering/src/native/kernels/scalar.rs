//! A body's exact arithmetic in machine integers, for any number of lanes.
//!
//! Each value gets the least width that holds it, or that holds the low bits which are used of it.
//! So a sum that only goes on to wrap stays in 32 bits.

use std::ops::Range;

use mnc_core::abi::{EXACT_LIMBS, Service};
use mnc_ops::Overflow;
use mnc_primitives::{Body, Bounds, Reducer, Scalar, Table};

use super::scope::{Scope, Span};
use super::wide;
use crate::Target;
use crate::native::emit::{Ty, Val};

/// Binary64 holds such integers, and rounds no quotient or root of them to a whole number.
const FLOAT_BITS: u32 = 52;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width {
    /// The value is right in this many low bits, and so is exact if it fits them.
    pub bits: u32,
    /// The width in which its inputs meet.
    pub working: u32,
    hard: Option<Hard>,
}

/// What is known of a quotient or a root, which no CPU has in integer vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Hard {
    is_by_constant: bool,
    /// These two are of the inputs.
    is_natural: bool,
    fits_float: bool,
    result_bits: u32,
}

impl Width {
    pub fn suits_vectors(&self, target: &Target) -> bool {
        let needs_floats = self.hard.is_some_and(|hard| !hard.is_by_constant);
        self.working <= 64 && !(needs_floats && target.is_freestanding())
    }
}

pub fn machine_bits(bits: u32) -> u32 {
    bits.next_power_of_two().max(32)
}

pub fn widths(body: &Body, bounds: &[Bounds], stored_bits: u32) -> Vec<Width> {
    let exact = Vec::from_iter(bounds.iter().map(|bounds| machine_bits(bounds.signed_bits())));
    let mut used = vec![0; exact.len()];
    used[exact.len() - 1] = stored_bits;
    let mut widths = Vec::new();
    for (position, node) in body.0.iter().enumerate().rev() {
        let bits = machine_bits(used[position].min(exact[position]));
        let widest = node.inputs.iter().map(|&input| exact[input]).fold(bits, u32::max);
        let working = match node.scalar {
            Scalar::Operand(_) | Scalar::Number(_) | Scalar::Add | Scalar::Sub | Scalar::Mul => {
                bits
            }
            Scalar::Lookup(_) | Scalar::Shl => bits,
            Scalar::And | Scalar::Or | Scalar::Xor | Scalar::Select | Scalar::Wrap(_) => bits,
            Scalar::Reduce(Reducer::Sum) | Scalar::Narrow(Overflow::Wrap) => bits,
            Scalar::Shr => {
                let places = bounds[node.inputs[1]].high.clone().try_into().unwrap_or(u16::MAX);
                machine_bits(bits + u32::from(places)).min(exact[node.inputs[0]].max(bits))
            }
            Scalar::Quotient | Scalar::Abs | Scalar::Min | Scalar::Max | Scalar::Less => widest,
            Scalar::Equal
            | Scalar::Bits
            | Scalar::Root
            | Scalar::Table(_)
            | Scalar::Reduce(_)
            | Scalar::Narrow(_) => widest,
        };
        node.inputs.iter().for_each(|&input| used[input] = used[input].max(working));
        // A condition, an offset and a number of places are needed whole.
        let whole = if matches!(node.scalar, Scalar::Shl | Scalar::Shr) { 1 } else { 0 };
        if matches!(node.scalar, Scalar::Select | Scalar::Lookup(_) | Scalar::Shl | Scalar::Shr) {
            used[node.inputs[whole]] = u32::MAX;
        }
        let inputs = || node.inputs.iter().map(|&input| &bounds[input]);
        let hard = matches!(node.scalar, Scalar::Quotient | Scalar::Root).then(|| Hard {
            is_by_constant: inputs().nth(1).is_some_and(|divisor| divisor.constant().is_some()),
            is_natural: inputs().all(|input| !input.is_signed()),
            fits_float: inputs().all(|input| input.signed_bits() <= FLOAT_BITS),
            result_bits: exact[position],
        });
        widths.push(Width { bits, working, hard });
    }
    widths.reverse();
    widths
}

/// A flag is held in one bit until it is used as a number.
pub fn resized(value: Val<'_>, bits: u32) -> Val<'_> {
    if value.ty.bits() == 1 { value.to_unsigned(bits) } else { value.to_int(bits) }
}

/// Appends the values of these nodes. `results` is where the lanes' results go, and `operand` takes
/// a position, a width and a lookup's offset.
pub fn evaluate<'b>(
    scope: &Scope<'b>,
    (body, widths): (&Body, &[Width]),
    nodes: Range<usize>,
    values: &mut Vec<Val<'b>>,
    results: Span<'b>,
    operand: impl Fn(usize, u32, Option<Val<'b>>) -> Val<'b>,
) {
    for (node, &Width { bits, working, hard }) in body.0[nodes.clone()].iter().zip(&widths[nodes]) {
        let input = |position: usize| resized(values[node.inputs[position]], working);
        let hard = || hard.expect("quotients and roots have this");
        let value = match &node.scalar {
            &Scalar::Operand(position) => operand(position, bits, None),
            &Scalar::Lookup(position) => {
                operand(position, bits, Some(resized(values[node.inputs[0]], 64)))
            }
            &Scalar::Number(number) if bits == 32 => {
                scope.b.constant(Ty::I32, (number as i32).into())
            }
            &Scalar::Number(number) => scope.b.constant(Ty::int(bits), number),
            Scalar::Add => input(0) + input(1),
            Scalar::Sub => input(0) - input(1),
            Scalar::Mul => input(0) * input(1),
            Scalar::Quotient => quotient(scope, input(0), input(1), hard()),
            Scalar::Abs => input(0).abs(),
            Scalar::Min => input(0).min(input(1)),
            Scalar::Max => input(0).max(input(1)),
            Scalar::Less => input(0).lt(input(1)),
            Scalar::Equal => input(0).eq(input(1)),
            Scalar::Select => values[node.inputs[0]].ne(0).select(input(1), input(2)),
            Scalar::And => input(0) & input(1),
            Scalar::Or => input(0) | input(1),
            Scalar::Xor => input(0) ^ input(1),
            Scalar::Shl | Scalar::Shr => {
                let (places, most) =
                    (resized(values[node.inputs[1]], 64).max(0), i64::from(working - 1));
                let by = places.min(most).to_int(working);
                match (&node.scalar, places.le(most).known) {
                    (Scalar::Shr, _) => input(0) >> by,
                    (_, Some(1)) => input(0) << by,
                    _ => places.le(most).select(input(0) << by, 0),
                }
            }
            Scalar::Bits => -input(0).max(0).leading_zeros() + i64::from(working),
            &Scalar::Wrap(kept) if kept < working => {
                (input(0) << i64::from(working - kept)) >> i64::from(working - kept)
            }
            Scalar::Root => root(scope, input(0), hard()),
            Scalar::Table(table) => look_up(scope, table, input(0).to_int(32), results),
            Scalar::Wrap(_) | Scalar::Reduce(_) | Scalar::Narrow(Overflow::Wrap) => input(0),
            &Scalar::Narrow(Overflow::Saturate(low, high)) => {
                input(0).max(i64::from(low)).min(i64::from(high))
            }
            Scalar::Narrow(Overflow::Trap) => trap(scope, input(0), results),
        };
        values.push(if value.ty.bits() == 1 { value } else { value.to_int(bits) });
    }
}

/// LLVM's division is undefined for a zero divisor and for MIN / -1, so neither reaches it.
fn quotient<'b>(scope: &Scope<'b>, dividend: Val<'b>, divisor: Val<'b>, hard: Hard) -> Val<'b> {
    let (bits, lanes) = (dividend.ty.bits(), dividend.ty.lanes.max(divisor.ty.lanes));
    if bits > 64 {
        return wide::quotient(scope.b, dividend, divisor).to_int(bits);
    }
    // LLVM turns a division by a constant into shifts and a product, which needs twice the width.
    let is_cheap = divisor.known.is_some_and(|by| bits == 32 || by.count_ones() == 1);
    let divided = |divisor: Val<'b>| match hard.is_natural {
        _ if lanes > 1 && hard.fits_float && scope.has_floats && !is_cheap => {
            (dividend.to_exact_float() / divisor.to_exact_float())
                .to_int(hard.result_bits.min(bits))
                .to_int(bits)
        }
        true => dividend.unsigned_div(divisor),
        false => dividend / divisor,
    };
    match divisor.known {
        Some(by @ (0 | -1)) => dividend * by,
        Some(_) => divided(divisor),
        None => {
            // Dividing by 0 or by -1 is multiplying by it.
            let is_factor = (divisor + 1).unsigned_lt(2);
            is_factor.select(-dividend & divisor, divided((!is_factor).select(divisor, 1)))
        }
    }
}

fn root<'b>(scope: &Scope<'b>, square: Val<'b>, hard: Hard) -> Val<'b> {
    let square = if hard.is_natural { square } else { square.max(0) };
    if !scope.has_floats || square.ty.bits() > 64 {
        return wide::root(scope, square);
    }
    if hard.fits_float {
        return square.to_exact_float().sqrt().to_int(32);
    }
    // The estimate is off by at most one.
    let estimate = square.to_float().sqrt().to_int(64);
    let is_past = |root: Val<'b>| square.unsigned_lt(root * root).to_unsigned(64);
    estimate + 1 - is_past(estimate) - is_past(estimate + 1)
}

fn look_up<'b>(scope: &Scope<'b>, table: &Table, position: Val<'b>, span: Span<'b>) -> Val<'b> {
    let (bits, lanes) = (i64::from(table.step_bits), position.ty.lanes);
    let (samples, mask) = (scope.b.data(bytemuck::cast_slice(&table.samples)), (1 << bits) - 1);
    // One 64-bit load fetches both neighbours, since gathers are the slow part.
    let pair = samples.at((position >> bits).to_unsigned(64));
    let pair = pair.load(Ty::I64.with_lanes(lanes), span.mask().filter(|_| lanes > 1));
    let (below, rest) = (pair.to_int(32), position & mask);
    let rise = pair.unsigned_shr(32).to_int(32) - below;
    // Splitting the rise keeps its product with the rest in 32 bits.
    below + (rise >> bits) * rest + (((rise & mask) * rest + (mask + 1) / 2) >> bits)
}

fn trap<'b>(scope: &Scope<'b>, exact: Val<'b>, span: Span<'b>) -> Val<'b> {
    let (b, is_outside) =
        (scope.b, |exact: Val<'b>| exact.to_int(32).to_int(exact.ty.bits()).ne(exact));
    let refuse = |exact: Val<'b>, element| {
        b.when(is_outside(exact), || {
            let limbs = b.local(Ty::I64, EXACT_LIMBS);
            limbs.write(exact.to_int(64 * EXACT_LIMBS as u32));
            scope.refuse(Service::Trap, &[element, limbs]);
        });
    };
    if exact.ty.lanes == 1 {
        refuse(exact, span.start);
        return exact;
    }
    b.when(span.or_else(is_outside(exact), 0).any(), || {
        let (ty, lanes) = (exact.ty.with_lanes(1), b.local(exact.ty, 1));
        lanes.write(exact);
        b.each(span.indices(), 1, |element| {
            refuse(lanes.offset(ty, element - span.start).read(ty), element)
        });
    });
    exact
}
