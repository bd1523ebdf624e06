//! Reads flows out of the optimised dialect, in the form that bark's client cuts into jobs. Knows
//! no encoding, since an executable has to choose one at run time, without MLIR.

use std::sync::Arc;

use melior::Context;
use melior::ir::Module;
use mnc_graph::{Failure, Flow, Node, NodeKind, Return};

use crate::{FlowView, Kind};

pub struct Exported {
    pub flow: Flow,
    /// What the compiler knows of each value's shape.
    pub shapes: Vec<Option<Vec<i64>>>,
}

/// `sources` are the flows that the module was imported from.
pub fn export<'c>(
    context: &'c Context,
    module: &'c Module<'c>,
    sources: &[Flow],
) -> Result<Vec<Exported>, Failure> {
    let views = FlowView::all(context, module);
    views.into_iter().zip(sources).map(|(view, source)| export_flow(view, source)).collect()
}

fn export_flow(view: FlowView, source: &Flow) -> Result<Exported, Failure> {
    let mut nodes = Vec::new();
    for (id, node) in view.nodes.iter().enumerate() {
        let kind = match node.kind {
            // The parameters open a flow, in order.
            Kind::Parameter { .. } => NodeKind::Parameter(id),
            Kind::Apply(op) => NodeKind::Apply { op, operands: node.operands.clone() },
            Kind::Constant(_) => {
                let shapeless = || Failure::Internal("a constant has no shape".into());
                NodeKind::Literal(Arc::new(node.tensor().ok_or_else(shapeless)?))
            }
        };
        nodes.push(Node { kind, origin: node.origin() });
    }
    let returns =
        view.returns.iter().map(|&(name, value)| Return { name: name.into(), value }).collect();
    let flow = Flow {
        name: source.name.clone(),
        place: source.place.clone(),
        parameters: source.parameters.clone(),
        nodes,
        returns,
        ..*source
    };
    Ok(Exported { flow, shapes: view.nodes.into_iter().map(|node| node.shape).collect() })
}
