//! Reads flows out of the optimised dialect, in the form that the client cuts into jobs. Knows no
//! encoding, since an executable has to choose one at run time, without MLIR.

use std::sync::Arc;

use melior::Context;
use melior::ir::Module;
use mnc_dialect::{FlowView, Kind};
use mnc_graph::{Failure, Flow, Node, NodeKind, Return, Tensor};

pub struct Emitted {
    pub flow: Flow,
    /// What the compiler knows of each value's shape.
    pub shapes: Vec<Option<Vec<i64>>>,
}

/// `sources` are the flows that the module was imported from.
pub fn emit<'c>(
    context: &'c Context,
    module: &'c Module<'c>,
    sources: &[Flow],
) -> Result<Vec<Emitted>, Failure> {
    let views = FlowView::all(context, module);
    views.into_iter().zip(sources).map(|(view, source)| emit_flow(view, source)).collect()
}

fn emit_flow(view: FlowView, source: &Flow) -> Result<Emitted, Failure> {
    let mut nodes = Vec::new();
    for (id, node) in view.nodes.iter().enumerate() {
        let kind = match node.kind {
            // The parameters open a flow, in order.
            Kind::Parameter { .. } => NodeKind::Parameter(id),
            Kind::Apply(op) => NodeKind::Apply { op, operands: node.operands.clone() },
            Kind::Constant(_) => {
                let parts = node.shape.clone().zip(node.elements());
                let tensor = parts.and_then(|(shape, elements)| Tensor::new(shape, elements));
                let shapeless = || Failure::Internal("a constant has no shape".into());
                NodeKind::Literal(Arc::new(tensor.ok_or_else(shapeless)?))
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
    Ok(Emitted { flow, shapes: view.nodes.into_iter().map(|node| node.shape).collect() })
}
