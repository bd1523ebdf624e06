//! Ops that move elements without computing new ones.

use mnc_graph::Tensor;
use mnc_ops::family::Layout;
use mnc_ops::{Key, MAX_LIST, Op, shape};

use crate::coordinates;
use crate::elements::{Elements, Fault};
use crate::lanes::Lanes;

pub fn compute(
    kind: Layout,
    op: &Op,
    operands: &[&Tensor],
    result: &mut Elements,
) -> Result<(), Fault> {
    let axis = || shape::axis(op, operands[0].shape().len());
    let lanes_of = |operand: usize| Lanes::along(operands[operand], axis());
    match kind {
        Layout::Reshape => result.fill(|element| operands[0].data()[element].into()),
        Layout::Permute => {
            let (lengths, mut buffer) = (operands[0].shape(), [0; MAX_LIST]);
            let axes = shape::permutation(op, &mut buffer);
            result.fill(|element| {
                let (mut rest, mut source) = (element as i64, 0);
                for &axis in axes.iter().rev() {
                    source += rest % lengths[axis] * shape::count(&lengths[axis + 1..]);
                    rest /= lengths[axis];
                }
                operands[0].data()[source as usize].into()
            })
        }
        Layout::Concat => {
            let (left, right) = (lanes_of(0), lanes_of(1));
            result.fill(|element| {
                let (lane, position) = left.locate(element, left.length() + right.length());
                match position.checked_sub(left.length()) {
                    None => left.at(lane, position),
                    Some(position) => right.at(lane, position),
                }
            })
        }
        Layout::Split => {
            let whole = lanes_of(0);
            let length = whole.length() / op.get(Key::Sections) as usize;
            let start = op.get(Key::Index) as usize * length;
            result.fill(|element| {
                let (lane, position) = whole.locate(element, length);
                whole.at(lane, start + position)
            })
        }
        Layout::Slice => {
            let (whole, position) = (lanes_of(0), op.get(Key::Index) as usize);
            result.fill(|lane| whole.at(lane, position))
        }
        Layout::Narrow => {
            let whole = lanes_of(0);
            let (start, length) = shape::narrowed(op, whole.length() as i64);
            result.fill(|element| {
                let (lane, position) = whole.locate(element, length as usize);
                whole.at(lane, (start + position as i64 * op.get(Key::Step)) as usize)
            })
        }
        Layout::Pad => {
            let (shape, before) = (result.shape(), op.list(Key::Before).unwrap_or(&[0; MAX_LIST]));
            result.fill(|element| {
                let own = coordinates::of(element, &shape)
                    .into_iter()
                    .zip(before)
                    .map(|(at, &by)| at - i64::from(by));
                let inside = coordinates::element(own, operands[0].shape());
                inside.map_or(op.get(Key::Fill).into(), |at| operands[0].data()[at].into())
            })
        }
        Layout::Dim => unreachable!("the walk knows every shape"),
    }
}
