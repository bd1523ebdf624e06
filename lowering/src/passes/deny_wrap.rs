//! Refuses the first op that range analysis cannot prove free of wrapping.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::Options;
use crate::ranges::{Ranges, Trust};

pub fn run<'c>(context: &'c Context, module: &mut Module<'c>, _: &Options) -> Result<(), Failure> {
    for flow in FlowView::all(context, module) {
        let ranges = Ranges::of(&flow, Trust::Promises);
        let Some(id) = (0..flow.nodes.len()).find(|&id| ranges.may_overflow(id)) else { continue };
        let (node, origin) = (&flow.nodes[id], flow.nodes[id].origin());
        let mut operands: Vec<_> = (origin.site().operands.iter().zip(&node.operands))
            .map(|(name, &operand)| format!("'{name}' is in {}", ranges[operand]))
            .collect();
        operands.dedup();
        return Err(Failure::Refused(format!(
            "{} may wrap while computing '{}', and --deny-wrap forbids that: {}; \
             narrow the inputs with --range and --shape, or clip or rescale an operand\n{}",
            node.op().map_or("", |op| op.kind.name()),
            origin.binding,
            operands.join(", "),
            origin.place.excerpt,
        )));
    }
    Ok(())
}
