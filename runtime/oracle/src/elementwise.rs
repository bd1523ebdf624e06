//! Ops whose result element depends on the operands' elements at the same place.

use mnc_graph::Tensor;
use mnc_ops::{Key, Op, OpKind};

use crate::elements::{Elements, Fault};
use crate::tables::{EXP, SIGMOID, TANH};

pub fn compute(
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    if let [left, right] = operands {
        return result
            .fill(|element| binary(op.kind, broadcast(left, element), broadcast(right, element)));
    }
    result.try_fill(|element| {
        let value = operands[0].data()[element];
        unary(op, value.into(), unit).ok_or(Fault::Domain { element, value })
    })
}

/// An operand of one element stands for that element everywhere.
pub fn broadcast(operand: &Tensor, element: usize) -> i128 {
    match operand.data() {
        [only] => (*only).into(),
        data => data[element].into(),
    }
}

fn binary(kind: OpKind, a: i128, b: i128) -> i128 {
    match kind {
        OpKind::Add => a + b,
        OpKind::Sub => a - b,
        OpKind::Mul | OpKind::ScalarMul => a * b,
        OpKind::Div => a.checked_div(b).unwrap_or(0),
        OpKind::Gt => (a > b).into(),
        OpKind::Lt => (a < b).into(),
        OpKind::Eq => (a == b).into(),
        OpKind::Ge => (a >= b).into(),
        OpKind::Le => (a <= b).into(),
        OpKind::Ne => (a != b).into(),
        OpKind::And => (a != 0 && b != 0).into(),
        OpKind::Or => (a != 0 || b != 0).into(),
        OpKind::Xor => ((a != 0) != (b != 0)).into(),
        _ => unreachable!("{kind:?} is not an elementwise op of two operands"),
    }
}

/// Gives `None` outside the op's domain.
fn unary(op: &Op, a: i128, unit: i128) -> Option<i128> {
    Some(match op.kind {
        OpKind::Not => (a == 0).into(),
        OpKind::Relu => a.max(0),
        OpKind::Abs => a.abs(),
        OpKind::Clip => a.max(op.get(Key::Lo).into()).min(op.get(Key::Hi).into()),
        OpKind::Isqrt => a.checked_isqrt()?,
        OpKind::Sqrt => {
            let root = (a * unit).checked_isqrt()?;
            if a * unit - root * root > root { root + 1 } else { root }
        }
        OpKind::Sigmoid => SIGMOID.at(a, unit),
        OpKind::Tanh => TANH.at(a, unit),
        OpKind::Exp if EXP.ends_before(a, unit) => return None,
        OpKind::Exp => EXP.at(a, unit),
        kind => unreachable!("{kind:?} is not an elementwise op of one operand"),
    })
}
