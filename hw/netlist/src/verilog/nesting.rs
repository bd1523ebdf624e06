//! Which cells are spelled out within the one formula that reads them, and so need no wire.

use super::wiring::{Piece, Use, Wiring};
use crate::netlist::{Cell, Contents, Id, Operator};

/// The most operators that are nested in a formula.
const MOST_NESTED: usize = 3;

/// Verilog widens a nested formula to its context, so only a cell that is read whole, by a formula
/// as wide as itself, can be nested. Named cells, adders and multipliers keep their wires.
pub fn nested_cells(contents: &Contents, wiring: &Wiring) -> Vec<bool> {
    let nodes = &contents.nodes;
    let live = || (0..nodes.len()).filter(|&id| wiring.widths[id] > 0);
    let (mut readers, mut needs_wire) = (vec![0; nodes.len()], vec![false; nodes.len()]);
    let mut note = |used: Use, can_nest: bool| {
        let whole = wiring.whole_cell(used).filter(|_| can_nest);
        for piece in wiring.pieces(used) {
            if let Piece::Slice { id, .. } | Piece::Sign { id, .. } = piece {
                readers[id] += 1;
                needs_wire[id] |= whole.is_none();
            }
        }
    };
    for id in live() {
        let widens =
            matches!(nodes[id].cell, Cell::Binary(Operator::Multiply, ..) | Cell::Read { .. });
        wiring.uses(id).into_iter().for_each(|used| note(used, !widens));
    }
    for port in contents.ports.iter().filter(|port| port.is_output) {
        note(Use { id: port.signal, bits: port.bits }, true);
    }

    // How many operators each nested cell stands for.
    let mut sizes = vec![0; nodes.len()];
    for id in live().filter(|&id| !needs_wire[id] && nodes[id].name.is_none()) {
        let operands = wiring.uses(id).into_iter().filter_map(|used| wiring.whole_cell(used));
        let within: usize = operands.map(|operand: Id| sizes[operand]).sum();
        let is_minor = match nodes[id].cell {
            // The negation of a wire is no longer than a name, however often it is repeated.
            Cell::Not(_) if within == 0 => true,
            Cell::Binary(Operator::Multiply, ..) => false,
            Cell::Binary(Operator::Add | Operator::Subtract, _, right) => {
                readers[id] == 1 && nodes[right].cell == Cell::Constant
            }
            Cell::Not(_) | Cell::Binary(..) | Cell::Select { .. } => readers[id] == 1,
            _ => false,
        };
        if is_minor && within < MOST_NESTED {
            sizes[id] = within + 1;
        }
    }
    sizes.into_iter().map(|size| size > 0).collect()
}
