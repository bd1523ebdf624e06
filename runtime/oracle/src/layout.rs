//! Ops that move elements without computing new ones.

use mnc_graph::Tensor;
use mnc_ops::{Key, Op, OpKind};

use crate::elements::{Elements, Fault};
use crate::lanes::Lanes;

pub fn compute(op: &Op, operands: &[&Tensor], result: &mut Elements) -> Result<(), Fault> {
    let lanes_of = |operand: usize| Lanes::along(operands[operand], op.get(Key::Axis) as usize);
    match op.kind {
        OpKind::Reshape => result.fill(|element| operands[0].data()[element].into()),
        OpKind::Concat => {
            let (left, right) = (lanes_of(0), lanes_of(1));
            result.fill(|element| {
                let (lane, position) = left.locate(element, left.length() + right.length());
                match position.checked_sub(left.length()) {
                    None => left.at(lane, position),
                    Some(position) => right.at(lane, position),
                }
            })
        }
        OpKind::Split => {
            let whole = lanes_of(0);
            let length = whole.length() / op.get(Key::Sections) as usize;
            let start = op.get(Key::Index) as usize * length;
            result.fill(|element| {
                let (lane, position) = whole.locate(element, length);
                whole.at(lane, start + position)
            })
        }
        OpKind::Slice => {
            let (whole, position) = (lanes_of(0), op.get(Key::Index) as usize);
            result.fill(|lane| whole.at(lane, position))
        }
        kind => unreachable!("{kind:?} is not a layout op"),
    }
}
