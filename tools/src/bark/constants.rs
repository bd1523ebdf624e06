//! Makes literals of the ops that no worker has and that depend on no input, such as `24 1 ones`.
//!
//! The shared folding pass leaves them, because native code is better off with the loop.

use std::sync::Arc;

use mnc_bark_emit::Emitted;
use mnc_graph::{Failure, Flow, NodeKind, Return, ValueId};
use mnc_host::Executor;
use mnc_lowering::Options;
use mnc_ops::shape::{self, UNKNOWN};

use crate::library::Library;

/// In all of a flow. As int32, they fill the largest payload that workers offer.
const MOST_ELEMENTS: i64 = 8 << 20;

/// `None` if there is no such op. The ops that only they needed are left for DCE.
pub fn precomputed(Emitted { flow, shapes }: &Emitted) -> Result<Option<Flow>, Failure> {
    let (mut constants, mut wanted, mut allowance) = (Vec::new(), Vec::new(), MOST_ELEMENTS);
    for (id, node) in flow.nodes.iter().enumerate() {
        let known = shapes[id].as_deref().filter(|shape| !shape.contains(&UNKNOWN));
        let is_constant = |operand| constants.binary_search(operand).is_ok();
        match (&node.kind, known.map(shape::count)) {
            (NodeKind::Literal(_), _) => constants.push(id),
            (NodeKind::Apply { op, operands }, Some(count))
                if count <= allowance && operands.iter().all(is_constant) =>
            {
                allowance -= count;
                constants.push(id);
                wanted.extend(op.kind.opcode().is_none().then_some(id));
            }
            _ => {}
        }
    }
    if wanted.is_empty() {
        return Ok(None);
    }
    let options = Options::default();
    let groups = Vec::from_iter(wanted.chunks(options.budget.returns));
    let flows = groups.iter().map(|group| closed_flow(flow, &constants, group));
    let library = Library::compile(flows.collect(), &options)?;
    let (executor, mut flow) = (library.executor()?, flow.clone());
    for (step, group) in groups.into_iter().enumerate() {
        for (&id, value) in group.iter().zip(executor.run(step, &[], 1)?) {
            flow.nodes[id].kind = NodeKind::Literal(Arc::new(value));
        }
    }
    Ok(Some(flow))
}

/// A flow without parameters that returns `wanted`.
fn closed_flow(whole: &Flow, constants: &[ValueId], wanted: &[ValueId]) -> Flow {
    let returns = wanted.iter().map(|&value| Return { name: format!("v{value}"), value });
    let flow = whole.closed_part(constants, &Vec::from_iter(returns));
    Flow { name: format!("constants_from_{}", wanted[0]), ..flow }
}
