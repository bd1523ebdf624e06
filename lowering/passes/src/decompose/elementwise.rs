//! The elementwise ops.

use mnc_ops::family::Elementwise;
use mnc_ops::{Key, Op, Rounding};
use mnc_primitives::{Builder, Scalar, Term};

use super::curve::{EXP, SIGMOID, TANH};
use super::site::Site;
use super::tensor::Tensor;

pub fn decompose(site: &mut Site, kind: Elementwise, op: &Op, operands: &[Tensor]) {
    let unit = site.unit;
    if matches!(kind, Elementwise::Sqrt | Elementwise::Isqrt) {
        site.require(&operands[0], (0, i32::MAX));
    } else if kind == Elementwise::Exp {
        site.require(&operands[0], (i32::MIN, EXP.greatest_argument(unit)));
    }
    site.broadcast(operands, |b, elements| element(b, kind, op, elements, unit));
}

fn element<'b>(
    b: &'b Builder,
    kind: Elementwise,
    op: &Op,
    operands: &[Term<'b>],
    unit: i64,
) -> Term<'b> {
    let (x, y) = (operands[0], operands[1 % operands.len()]);
    let truth = |term: Term<'b>| !!term;
    match kind {
        Elementwise::Add => x + y,
        Elementwise::Sub => x - y,
        Elementwise::Mul | Elementwise::ScalarMul => x * y,
        Elementwise::Div => x / y,
        Elementwise::Muldiv => (x * y).over(operands[2], op.rounding()),
        Elementwise::Divmod if op.get(Key::Output) == 0 => x.over(y, Rounding::Floor),
        Elementwise::Divmod => {
            // The bounds change no remainder but that by 0, and show that it is no larger than y.
            let remainder = x - x.over(y, Rounding::Floor) * y;
            remainder.max(y.min(0)).min(y.max(0))
        }
        Elementwise::Select => x.select(y, operands[2]),
        Elementwise::Minimum => x.min(y),
        Elementwise::Maximum => x.max(y),
        Elementwise::Gt => x.greater(y),
        Elementwise::Lt => x.less(y),
        Elementwise::Eq => x.equals(y),
        Elementwise::Ge => !x.less(y),
        Elementwise::Le => !x.greater(y),
        Elementwise::Ne => !x.equals(y),
        Elementwise::And => truth(x) & truth(y),
        Elementwise::Or => truth(x) | truth(y),
        Elementwise::Xor => truth(x) ^ truth(y),
        Elementwise::Not => !x,
        Elementwise::Relu => x.max(0),
        Elementwise::Abs => x.apply(Scalar::Abs),
        Elementwise::Neg => -x,
        Elementwise::Sign => x.max(-1).min(1),
        Elementwise::Clip => x.max(b.read(op.get(Key::Lo))).min(b.read(op.get(Key::Hi))),
        Elementwise::Isqrt => x.apply(Scalar::Root),
        Elementwise::Sqrt => {
            // The root of 4s is odd just where that of s is at least a half past a whole number.
            ((x * (4 * unit)).apply(Scalar::Root) + 1).apply(Scalar::Shr(1))
        }
        Elementwise::Sigmoid => SIGMOID.stored(x, unit),
        Elementwise::Tanh => TANH.stored(x, unit),
        Elementwise::Exp => EXP.stored(x, unit),
    }
}
