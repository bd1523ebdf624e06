//! Holds a program's flow graphs to their limit while they are built.

use mnc_graph::{Flow, Node};

use crate::limits::{BYTES_PER_VALUE, MAX_GRAPH_BYTES};
use crate::syntax::Span;

/// The name of the definition that passes the limit.
pub struct OutOfRoom(pub Span);

#[derive(Default)]
pub struct Room {
    used: usize,
}

impl Room {
    /// Charges for the flow, and says whether it fits.
    pub fn admits(&mut self, flow: &Flow) -> bool {
        let size = |Node { origin, .. }: &Node| {
            let operands: usize = origin.operands.iter().map(String::len).sum();
            BYTES_PER_VALUE + origin.binding.len() + operands
        };
        self.used += flow.nodes.iter().map(size).sum::<usize>();
        self.used <= MAX_GRAPH_BYTES
    }
}
