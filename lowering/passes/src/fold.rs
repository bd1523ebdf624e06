//! Computes ops on constants, and bypasses ops that change nothing.
//!
//! No rule here drops an operand that is not a constant, because the ops behind it may have to
//! refuse the run. So `x 0 mul` stays, and only its arithmetic is skipped later.

use mnc_dialect::{FlowView, Kind};
use mnc_graph::{Failure, Tensor, ValueId};
use mnc_ops::{Family, Op, OpKind, Overflow};

use crate::decompose::{Decomposition, Trust};
use crate::infer_shapes;

/// Which ops a target is better off without.
#[derive(Clone, Copy, Debug)]
pub enum Folding {
    /// Those whose results are no larger than their operands. Code is smaller as a loop.
    Sparing,
    /// Every small one, since a constant is cheaper than any logic.
    ForCircuits,
    /// Also those that a worker may lack. The function computes an op at a scale, which serves the
    /// services of the runtime and heavy ops, and words the refusal of any other op.
    ForWorkers(fn(&Op, &[Tensor], u32) -> Result<Tensor, Failure>),
}

/// Past this many scalar ops, compiling an op and running it is quicker than folding it.
const WORTH_COMPILING: i64 = 1 << 23;

/// What folding may make and do in one flow.
struct Allowance {
    elements: i64,
    /// In scalar ops.
    work: i64,
}

pub fn run(flow: &mut FlowView, folding: Folding) -> Result<(), Failure> {
    let constants = flow.nodes.iter().filter(|node| matches!(node.kind, Kind::Constant(_)));
    let given: i64 = constants.filter_map(|node| node.fixed_count()).sum();
    let mut optional = Allowance { elements: (1 << 16) + 4 * given, work: (1 << 22) + 16 * given };
    // As int32, that many elements fill the largest payload that workers offer.
    let mut needed = Allowance { elements: 8 << 20, work: 1 << 36 };
    let (is_needed, mut all) = (needed_ops(flow, folding), Decomposition::new(Trust::Nothing));
    for (id, is_needed) in is_needed.into_iter().enumerate() {
        if flow.nodes[id].fixed_shape().is_none() && is_closed(flow, id) {
            // One constant may settle the size of the next. A refusal is left to the run.
            all.add_operands(flow, id);
            if let Ok(Some(shape)) = infer_shapes::infer(flow, id, &all) {
                flow.set_shape(id, shape);
            }
        }
        let (node, count) = (&flow.nodes[id], flow.nodes[id].fixed_count());
        let is_larger =
            node.operands.iter().all(|&operand| flow.nodes[operand].fixed_count() < count);
        let is_wanted = is_needed || !is_larger || matches!(folding, Folding::ForCircuits);
        if let Some(equal) = unchanged_operand(flow, id) {
            flow.replace(id, equal);
        } else if is_wanted && is_closed(flow, id) {
            let allowance = if is_needed { &mut needed } else { &mut optional };
            let folding = if is_needed { folding } else { Folding::Sparing };
            if let Some(value) = evaluate(flow, id, &mut all, allowance, folding)? {
                let constant = flow.insert_constant(id, value.shape(), value.data());
                flow.replace(id, constant);
            }
        }
    }
    Ok(())
}

/// Whether it is an op on constants.
fn is_closed(flow: &FlowView, id: ValueId) -> bool {
    let is_constant = |&operand: &ValueId| matches!(flow.nodes[operand].kind, Kind::Constant(_));
    let is_loop = |op: &Op| matches!(op.kind.family(), Family::Loop(_));
    flow.nodes[id].op().is_some_and(|op| !is_loop(op))
        && flow.nodes[id].operands.iter().all(is_constant)
}

/// For each value, whether it depends on no input and the target can only take it as a constant.
fn needed_ops(flow: &FlowView, folding: Folding) -> Vec<bool> {
    let mut is_open: Vec<bool> = Vec::new();
    for node in &flow.nodes {
        let is_input = matches!(node.kind, Kind::Parameter { .. });
        is_open.push(
            is_input
                || node.is(OpKind::Scan)
                || node.operands.iter().any(|&operand| is_open[operand]),
        );
    }
    let mut is_needed = vec![false; flow.nodes.len()];
    for (id, node) in flow.nodes.iter().enumerate().rev() {
        let is_lacking = node.op().is_some_and(|op| !op.kind.has_early_opcode());
        let feeds_one = node.users.iter().any(|&user| is_needed[user]);
        is_needed[id] =
            matches!(folding, Folding::ForWorkers(_)) && !is_open[id] && (is_lacking || feeds_one);
    }
    is_needed
}

/// An earlier value that the op is sure to accept and to equal.
fn unchanged_operand(flow: &FlowView, id: ValueId) -> Option<ValueId> {
    let node = &flow.nodes[id];
    let op = node.op().filter(|_| flow.overflow == Overflow::Wrap)?;
    let (first, is) = (flow.operand(id, 0), |kinds: &[OpKind]| kinds.contains(&op.kind));
    let is_scalar = |position, value| {
        let operand = flow.operand(id, position);
        operand.fixed_shape() == Some(&[]) && operand.only_element() == Some(value)
    };
    if node.is(OpKind::Transpose) && first.is(OpKind::Transpose) {
        let source = first.operands[0];
        return (flow.nodes[source].shape.as_ref()?.len() >= 2).then_some(source);
    }
    let is_first = is(&[OpKind::Add, OpKind::Sub]) && is_scalar(1, 0)
        || is(&[OpKind::Mul, OpKind::ScalarMul, OpKind::Div]) && is_scalar(1, 1)
        || is(&[OpKind::Relu]) && first.is(OpKind::Relu)
        || is(&[OpKind::Clip]) && op.parameters().next().is_none()
        || is(&[OpKind::Reshape]) && node.fixed_shape().is_some() && node.shape == first.shape;
    let is_second = is(&[OpKind::Add]) && is_scalar(0, 0)
        || is(&[OpKind::Mul, OpKind::ScalarMul]) && is_scalar(0, 1);
    (is_first || is_second).then(|| node.operands[usize::from(!is_first)])
}

fn evaluate<'c>(
    flow: &FlowView<'c>,
    id: ValueId,
    all: &mut Decomposition<'c>,
    allowance: &mut Allowance,
    folding: Folding,
) -> Result<Option<Tensor>, Failure> {
    let node = &flow.nodes[id];
    let (Some(op), Some(count)) = (node.op(), node.fixed_count()) else { return Ok(None) };
    if count > allowance.elements {
        return Ok(None);
    }
    all.add_operands(flow, id);
    all.add(flow, id);
    let steps = std::mem::take(&mut all.program.steps);
    let work = mnc_primitives::work(&steps);
    if work > allowance.work {
        return Ok(None);
    }
    *allowance = Allowance { elements: allowance.elements - count, work: allowance.work - work };
    let is_heavy = matches!(folding, Folding::ForWorkers(_)) && work > WORTH_COMPILING;
    let elements = (!is_heavy).then(|| all.program.fold(&steps, all.buffer(id)).ok()).flatten();
    let elements = elements.map(|all| all.into_iter().map(|it| it as i32).collect());
    if let (None, Folding::ForWorkers(compute)) = (&elements, folding) {
        let operands = node.operands.iter().filter_map(|&operand| flow.nodes[operand].tensor());
        return compute(op, &Vec::from_iter(operands), flow.unit.ilog10()).map(Some);
    }
    Ok(node.shape.clone().zip(elements).and_then(|(shape, elements)| Tensor::new(shape, elements)))
}
