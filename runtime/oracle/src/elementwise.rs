//! Ops whose result element depends on the operands' elements at the same place.

use mnc_graph::Tensor;
use mnc_ops::family::Elementwise;
use mnc_ops::{Key, Op, Rounding};

use crate::elements::{Elements, Fault};
use crate::rounding::quotient;
use crate::tables::{EXP, SIGMOID, TANH};

pub fn compute(
    kind: Elementwise,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    result.try_fill(|element| {
        let at = |position| operands.get(position).map_or(0, |it: &&Tensor| broadcast(it, element));
        let [a, b, c] = [0, 1, 2].map(at);
        formula(kind, op, [a, b, c], unit).ok_or(Fault::Domain { element, value: a as i32 })
    })
}

/// An operand of one element stands for that element everywhere.
pub fn broadcast(operand: &Tensor, element: usize) -> i128 {
    match operand.data() {
        [only] => (*only).into(),
        data => data[element].into(),
    }
}

/// Gives `None` outside the op's domain.
fn formula(kind: Elementwise, op: &Op, [a, b, c]: [i128; 3], unit: i128) -> Option<i128> {
    Some(match kind {
        Elementwise::Add => a + b,
        Elementwise::Sub => a - b,
        Elementwise::Mul | Elementwise::ScalarMul => a * b,
        Elementwise::Div => a.checked_div(b).unwrap_or(0),
        Elementwise::Muldiv => quotient(a * b, c, op.rounding()),
        Elementwise::Divmod if op.get(Key::Output) == 0 => quotient(a, b, Rounding::Floor),
        Elementwise::Divmod if b == 0 => 0,
        Elementwise::Divmod => a - b * quotient(a, b, Rounding::Floor),
        Elementwise::Select if a == 0 => c,
        Elementwise::Select => b,
        Elementwise::Minimum => a.min(b),
        Elementwise::Maximum => a.max(b),
        Elementwise::Gt => (a > b).into(),
        Elementwise::Lt => (a < b).into(),
        Elementwise::Eq => (a == b).into(),
        Elementwise::Ge => (a >= b).into(),
        Elementwise::Le => (a <= b).into(),
        Elementwise::Ne => (a != b).into(),
        Elementwise::And => (a != 0 && b != 0).into(),
        Elementwise::Or => (a != 0 || b != 0).into(),
        Elementwise::Xor => ((a != 0) != (b != 0)).into(),
        Elementwise::Not => (a == 0).into(),
        Elementwise::Relu => a.max(0),
        Elementwise::Abs => a.abs(),
        Elementwise::Neg => -a,
        Elementwise::Sign => a.signum(),
        Elementwise::Clip => a.max(op.get(Key::Lo).into()).min(op.get(Key::Hi).into()),
        Elementwise::Isqrt => a.checked_isqrt()?,
        Elementwise::Sqrt => {
            let root = (a * unit).checked_isqrt()?;
            if a * unit - root * root > root { root + 1 } else { root }
        }
        Elementwise::Sigmoid => SIGMOID.at(a, unit),
        Elementwise::Tanh => TANH.at(a, unit),
        Elementwise::Exp if EXP.ends_before(a, unit) => return None,
        Elementwise::Exp => EXP.at(a, unit),
    })
}
