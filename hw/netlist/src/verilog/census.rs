//! Counts what a printed module holds.

use std::collections::BTreeMap;

use super::wiring::Wiring;
use crate::netlist::{Cell, Contents, Operator};

#[derive(Clone, Debug, Default)]
pub struct Census {
    pub cells: usize,
    pub adders: usize,
    /// How many multipliers have operands of each pair of widths.
    pub multipliers: BTreeMap<(u32, u32), usize>,
    pub register_bits: u64,
    pub memories: Vec<MemoryUse>,
}

#[derive(Clone, Debug)]
pub struct MemoryUse {
    pub name: String,
    pub words: usize,
    pub bits: u32,
    pub is_rom: bool,
}

impl Census {
    pub(super) fn of(
        contents: &Contents,
        wiring: &Wiring,
        memory_names: &BTreeMap<usize, String>,
    ) -> Census {
        let mut census = Census::default();
        for (id, &width) in wiring.widths.iter().enumerate().filter(|&(_, &width)| width > 0) {
            census.cells += 1;
            match contents.nodes[id].cell {
                Cell::Binary(Operator::Add | Operator::Subtract, ..) => census.adders += 1,
                Cell::Binary(Operator::Multiply, ..) => {
                    let uses = wiring.uses(id);
                    *census.multipliers.entry((uses[0].bits, uses[1].bits)).or_default() += 1;
                }
                Cell::Register { .. } => census.register_bits += u64::from(width),
                _ => {}
            }
        }
        census.memories.extend(memory_names.iter().map(|(&memory, name)| {
            let storage = &contents.memories[memory];
            let (bits, is_rom) = (storage.bounds.bits(), storage.contents.is_some());
            MemoryUse { name: name.clone(), words: storage.words, bits, is_rom }
        }));
        census
    }

    pub fn memory_bits(&self) -> u64 {
        self.memories.iter().map(|memory| memory.words as u64 * u64::from(memory.bits)).sum()
    }
}
