//! Refuses the first op that range analysis cannot prove free of wrapping.

use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::decompose::{Decomposition, Trust, shown};

pub fn run(flow: &FlowView) -> Result<(), Failure> {
    let ranges = Decomposition::of(flow, Trust::Promises);
    let Some(id) = (0..flow.nodes.len()).find(|&id| ranges.may_overflow(id)) else { return Ok(()) };
    let (node, origin) = (&flow.nodes[id], flow.nodes[id].origin());
    let mut operands: Vec<_> = (origin.site().operands.iter().zip(&node.operands))
        .map(|(name, &operand)| format!("'{name}' is in {}", shown(ranges.range(operand))))
        .collect();
    operands.dedup();
    Err(Failure::Refused(format!(
        "{} may wrap while computing '{}', and --deny-wrap forbids that: {}; \
             narrow the inputs with --range and --shape, or clip or rescale an operand\n{}",
        node.op().map_or("", |op| op.kind.label()),
        origin.binding,
        operands.join(", "),
        origin.place.excerpt,
    )))
}
