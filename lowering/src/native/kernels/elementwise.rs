//! The arithmetic of the elementwise ops, on int32 operands of any number of lanes.

use mnc_ops::OpKind;

use super::body::Body;
use super::wide;
use crate::native::emit::{Ty, Val};
use crate::tables::{POSITION_UNIT, SAMPLE_UNIT, STEP_BITS, Table};

/// The result is wider than an int32 only where the kernel needs exact values.
pub fn apply<'b>(body: &Body<'b>, kind: OpKind, operands: &[Val<'b>]) -> Val<'b> {
    let (left, right) = (operands[0], operands[operands.len() - 1]);
    let exact = |value: Val<'b>| value.to_int(body.working_bits(64));
    let flag = |condition: Val<'b>| condition.to_unsigned(32);
    match kind {
        OpKind::Add => exact(left) + exact(right),
        OpKind::Sub => exact(left) - exact(right),
        OpKind::Mul | OpKind::ScalarMul => exact(left) * exact(right),
        OpKind::Div => divide(exact(left), exact(right)),
        OpKind::Gt => flag(left.gt(right)),
        OpKind::Lt => flag(left.lt(right)),
        OpKind::Eq => flag(left.eq(right)),
        OpKind::Ge => flag(left.ge(right)),
        OpKind::Le => flag(left.le(right)),
        OpKind::Ne => flag(left.ne(right)),
        OpKind::And => flag(left.ne(0) & right.ne(0)),
        OpKind::Or => flag(left.ne(0) | right.ne(0)),
        OpKind::Xor => flag(left.ne(0) ^ right.ne(0)),
        OpKind::Not => flag(left.eq(0)),
        OpKind::Relu => left.max(0),
        OpKind::Abs => exact(left).abs(),
        OpKind::Clip => left.max(operands[1]).min(right),
        OpKind::Isqrt => floor_root(body, left.max(0)),
        OpKind::Sqrt => nearest_root(body, left.max(0)),
        OpKind::Sigmoid | OpKind::Tanh | OpKind::Exp => {
            let magnitude = position(body, left.abs());
            let sample = look_up(body, Table::of(kind), left.lt(0).select(-magnitude, magnitude));
            if body.unit >= SAMPLE_UNIT {
                return exact(sample) * (body.unit / SAMPLE_UNIT);
            }
            let divisor = SAMPLE_UNIT / body.unit;
            let rounded = |magnitude: Val<'b>| (magnitude + divisor / 2).unsigned_div(divisor);
            if kind != OpKind::Tanh {
                return rounded(sample);
            }
            let magnitude = rounded(sample.abs());
            sample.lt(0).select(-magnitude, magnitude)
        }
        _ => unreachable!("{} is not elementwise", kind.name()),
    }
}

/// LLVM's division is undefined for a zero divisor and for MIN / -1, so neither reaches it.
fn divide<'b>(dividend: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    match divisor.known {
        Some(0) => return divisor,
        Some(-1) => return -dividend,
        // LLVM turns this into a multiplication and shifts.
        Some(_) => return dividend / divisor,
        None => {}
    }
    // Dividing by 0 or by -1 is multiplying by it.
    let is_factor = (divisor + 1).unsigned_lt(2);
    let safe = (!is_factor).select(divisor, 1);
    let quotient = if dividend.ty.lanes == 1 {
        dividend / safe
    } else {
        // No CPU divides integer vectors. A quotient of int32s that is not whole is at least
        // 2^-31 of itself from a whole number, so rounding it to binary64 cannot reach one.
        (dividend.to_float() / safe.to_float()).to_int(32)
    };
    is_factor.select(-dividend & divisor, quotient)
}

fn floor_root<'b>(body: &Body<'b>, value: Val<'b>) -> Val<'b> {
    if value.ty.lanes == 1 {
        return wide::root(body, value).to_int(32);
    }
    // As with division, an int32's root is either whole or too far from whole to round there.
    value.to_float().sqrt().to_int(32)
}

fn nearest_root<'b>(body: &Body<'b>, value: Val<'b>) -> Val<'b> {
    let scaled = value.to_unsigned(64) * body.unit;
    let estimate = match value.ty.lanes {
        1 => wide::root(body, scaled).to_int(32),
        _ => (value.to_float() * body.unit as f64).sqrt().to_int(32),
    };
    // The estimate is the floor of the root, or the whole number that the root is very near.
    let root = estimate.to_unsigned(64);
    estimate + (scaled - root * root).gt(root).to_unsigned(32)
}

/// The rounded table position of an unsigned stored magnitude, capped well past every table.
pub fn position<'b>(body: &Body<'b>, magnitude: Val<'b>) -> Val<'b> {
    const CAP: i64 = 32 * POSITION_UNIT;
    if body.unit <= POSITION_UNIT {
        let factor = POSITION_UNIT / body.unit;
        return magnitude.unsigned_min(CAP / factor) * factor;
    }
    // Adding half the divisor first could carry out of 32 bits, so the half is added after.
    let doubled = magnitude.unsigned_div(body.unit / POSITION_UNIT / 2);
    (doubled + 1).unsigned_shr(1).unsigned_min(CAP)
}

/// The table's value at a position, interpolated between two samples.
pub fn look_up<'b>(body: &Body<'b>, table: Table, position: Val<'b>) -> Val<'b> {
    const REST: i64 = (1 << STEP_BITS) - 1;
    let offset = position.max(table.first).min(table.last()) - table.first;
    let samples = body.b.data(bytemuck::cast_slice(&table.samples()));
    // One 64-bit load fetches both neighbours, since gathers are the slow part.
    let pair = samples
        .at((offset >> STEP_BITS).to_unsigned(64))
        .read(Ty::I64.with_lanes(position.ty.lanes));
    let (below, rest) = (pair.to_int(32), offset & REST);
    let rise = pair.unsigned_shr(32).to_int(32) - below;
    // The rise is never negative, and splitting it keeps its product with the rest in 32 bits.
    below + (rise >> STEP_BITS) * rest + (((rise & REST) * rest + (REST + 1) / 2) >> STEP_BITS)
}
