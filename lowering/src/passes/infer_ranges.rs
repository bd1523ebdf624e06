//! Marks each op with the bounds that are proved for its elements, given the user's promises.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::Options;
use crate::ranges::{Range, Ranges, Trust};

pub fn run<'c>(context: &'c Context, module: &mut Module<'c>, _: &Options) -> Result<(), Failure> {
    for flow in FlowView::all(context, module) {
        let ranges = Ranges::of(&flow, Trust::Promises);
        for (id, node) in flow.nodes.iter().enumerate() {
            if node.op().is_some() && ranges[id] != Range::ANY {
                flow.set_bounds(id, "maned.range", (ranges[id].low, ranges[id].high));
            }
        }
    }
    Ok(())
}
