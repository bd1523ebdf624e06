//! Computes ops on constants, and bypasses ops that change nothing.
//!
//! No rule here drops an operand that is not a constant, because the ops behind it may have to
//! refuse the run. So `x 0 mul` stays, and native code later skips only its arithmetic.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::{FlowView, Kind};
use mnc_graph::{Failure, ValueId};
use mnc_ops::{Key, Op, OpKind};

use crate::Options;

/// Folding makes at most this many elements, and four more for each that the flow came with.
const FREE_ELEMENTS: i64 = 1 << 16;

pub fn run<'c>(context: &'c Context, module: &mut Module<'c>, _: &Options) -> Result<(), Failure> {
    for mut flow in super::rewritable(context, module) {
        let constants = flow.nodes.iter().filter(|node| matches!(node.kind, Kind::Constant(_)));
        let mut allowance =
            FREE_ELEMENTS + 4 * constants.filter_map(|node| node.fixed_count()).sum::<i64>();
        for id in 0..flow.nodes.len() {
            if let Some(equal) = unchanged_operand(&flow, id) {
                flow.replace(id, equal);
            } else if let Some((shape, data)) = evaluate(&flow, id, allowance) {
                allowance -= data.len() as i64;
                let constant = flow.insert_constant(id, &shape, &data);
                flow.replace(id, constant);
            }
        }
    }
    Ok(())
}

/// An earlier value that the op is sure to accept and to equal.
fn unchanged_operand(flow: &FlowView, id: ValueId) -> Option<ValueId> {
    let node = &flow.nodes[id];
    let op = node.op()?;
    let is_scalar = |position, value| {
        let operand = flow.operand(id, position);
        operand.fixed_shape() == Some(&[]) && operand.only_element() == Some(value)
    };
    let first = flow.operand(id, 0);
    let position = match op.kind {
        OpKind::Add | OpKind::Sub if is_scalar(1, 0) => 0,
        OpKind::Mul | OpKind::ScalarMul | OpKind::Div if is_scalar(1, 1) => 0,
        OpKind::Add if is_scalar(0, 0) => 1,
        OpKind::Mul | OpKind::ScalarMul if is_scalar(0, 1) => 1,
        OpKind::Relu if first.is(OpKind::Relu) => 0,
        OpKind::Clip if op.parameters().next().is_none() => 0,
        OpKind::Reshape if node.fixed_shape().is_some() && node.shape == first.shape => 0,
        OpKind::Transpose if first.is(OpKind::Transpose) => {
            let source = first.operands[0];
            return (flow.nodes[source].shape.as_ref()?.len() == 2).then_some(source);
        }
        _ => return None,
    };
    Some(node.operands[position])
}

fn evaluate(flow: &FlowView, id: ValueId, allowance: i64) -> Option<(Vec<i64>, Vec<i32>)> {
    let node = &flow.nodes[id];
    let (op, shape, count) = (node.op()?, node.fixed_shape()?, node.fixed_count()?);
    let is_foldable =
        matches!(op.kind, OpKind::Reshape | OpKind::Transpose) || element(op, 0, 0).is_some();
    let is_constant = |&operand: &ValueId| matches!(flow.nodes[operand].kind, Kind::Constant(_));
    if count > allowance || !is_foldable || !node.operands.iter().all(is_constant) {
        return None;
    }
    let left = flow.operand(id, 0).elements()?;
    let right = flow.operand(id, node.operands.len() - 1).elements()?;
    let broadcast = |operand: &[i32], index: usize| operand[index.min(operand.len() - 1)];
    let data = (0..count as usize).map(|index| match (op.kind, shape) {
        (OpKind::Reshape, _) => Some(left[index]),
        (OpKind::Transpose, &[rows, columns]) => {
            let (rows, columns) = (rows as usize, columns as usize);
            Some(left[index % columns * rows + index / columns])
        }
        _ => element(op, broadcast(&left, index), broadcast(&right, index)),
    });
    Some((shape.to_vec(), data.collect::<Option<_>>()?))
}

/// The elementwise ops that cannot refuse and need no table.
fn element(op: &Op, left: i32, right: i32) -> Option<i32> {
    Some(match op.kind {
        OpKind::Add => left.wrapping_add(right),
        OpKind::Sub => left.wrapping_sub(right),
        OpKind::Mul | OpKind::ScalarMul => left.wrapping_mul(right),
        OpKind::Div if right == 0 => 0,
        OpKind::Div => left.wrapping_div(right),
        OpKind::Gt => (left > right).into(),
        OpKind::Lt => (left < right).into(),
        OpKind::Eq => (left == right).into(),
        OpKind::Ge => (left >= right).into(),
        OpKind::Le => (left <= right).into(),
        OpKind::Ne => (left != right).into(),
        OpKind::And => (left != 0 && right != 0).into(),
        OpKind::Or => (left != 0 || right != 0).into(),
        OpKind::Xor => ((left != 0) != (right != 0)).into(),
        OpKind::Not => (left == 0).into(),
        OpKind::Relu => left.max(0),
        OpKind::Abs => left.wrapping_abs(),
        OpKind::Clip => left.max(op.get(Key::Lo) as i32).min(op.get(Key::Hi) as i32),
        _ => return None,
    })
}
