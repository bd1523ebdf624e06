//! Marks each op with the bounds that are proved for its elements, given the user's promises.

use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::decompose::{Decomposition, Trust};

pub fn run(flow: &FlowView) -> Result<(), Failure> {
    let ranges = Decomposition::of(flow, Trust::Promises);
    for id in (0..flow.nodes.len()).filter(|&id| flow.nodes[id].op().is_some()) {
        let ends = ranges.range(id).ends().filter(|&ends| ends != (i32::MIN, i32::MAX));
        ends.inspect(|&ends| flow.set_range(id, ends));
    }
    Ok(())
}
