//! Cuts logic into stages of a given depth, and estimates its size.

use std::collections::{BTreeSet, HashMap};

use crate::netlist::{Cell, Id, Operator};
use crate::{Netlist, Signal};

/// A carry chain of this many bits is about as slow as one level of logic.
const CARRIES_PER_LEVEL: u32 = 16;
/// The levels that a block RAM takes to show its word.
const READ_LEVELS: u32 = 4;

struct Placed {
    /// `None` for a value that is the same in every stage.
    stage: Option<u32>,
    /// The levels of logic since the last register.
    levels: u32,
    /// The value in its own stage, and in each later one that has needed it.
    copies: Vec<Id>,
}

struct Stages<'n> {
    net: &'n Netlist,
    depth: u32,
    enable: Signal<'n>,
    placed: HashMap<Id, Placed>,
}

impl Netlist {
    /// Rebuilds the logic that leads from ports and registers to `results`, with registers after
    /// at most `depth` levels, or after one cell that is deeper. Gives the results, all of them
    /// registered, and how many enabled clock edges later they come.
    pub fn pipeline<'n>(
        &'n self,
        results: &[Signal<'n>],
        depth: u32,
        enable: Signal<'n>,
    ) -> (Vec<Signal<'n>>, u32) {
        let mut stages = Stages { net: self, depth, enable, placed: HashMap::new() };
        let section = self.0.borrow().section;
        self.logic_behind(results).into_iter().for_each(|id| stages.place(id));
        self.0.borrow_mut().section = section;
        let settled = |placed: &Placed| placed.stage.unwrap_or(0) + u32::from(placed.levels > 0);
        let latency =
            results.iter().map(|result| settled(&stages.placed[&result.id])).fold(1, Ord::max);
        (results.iter().map(|result| self.signal(stages.at(result.id, latency))).collect(), latency)
    }

    /// Roughly how many four-input lookup tables the logic behind `results` takes.
    pub fn area(&self, results: &[Signal]) -> u64 {
        let width = |id: Id| u64::from(self.signal(id).width());
        let area = |id: Id| match self.signal(id).cell() {
            Cell::Binary(Operator::Multiply, left, right) => width(left) * width(right),
            Cell::Binary(_, left, right) => width(left).max(width(right)),
            Cell::Select { .. } => width(id),
            Cell::Lookup { address, .. } => (width(id) << width(address)) / 16,
            _ => 0,
        };
        self.logic_behind(results).into_iter().map(area).sum()
    }

    /// In order, so operands come first.
    fn logic_behind(&self, results: &[Signal]) -> BTreeSet<Id> {
        let mut found = BTreeSet::new();
        let mut waiting = Vec::from_iter(results.iter().map(|result| result.id));
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                waiting.extend(self.signal(id).cell().operands());
            }
        }
        found
    }
}

impl Stages<'_> {
    fn place(&mut self, id: Id) {
        let node = self.net.0.borrow().nodes[id].clone();
        let operands = node.cell.operands();
        if operands.is_empty() {
            let stage = (!node.is_steady && node.cell != Cell::Constant).then_some(0);
            self.placed.insert(id, Placed { stage, levels: 0, copies: vec![id] });
            return;
        }
        let times = operands.iter().map(|id| (self.placed[id].stage, self.placed[id].levels));
        let (latest, before) = times.max().unwrap_or_default();
        let own = self.levels(node.cell);
        let (mut stage, mut levels) = match latest.unwrap_or(0) {
            stage if own > 0 && before > 0 && before + own > self.depth => (stage + 1, own),
            stage => (stage, before + own),
        };
        self.net.0.borrow_mut().section = node.section;
        let mut cell = node.cell.rewired(|operand| self.at(operand, stage));
        if let Cell::Lookup { memory, address } = cell {
            cell = Cell::Read { memory, address, enable: self.enable.id };
            (stage, levels) = (stage + 1, READ_LEVELS);
        }
        let copy = self.net.cell(cell, node.bounds).id;
        let name = &mut self.net.0.borrow_mut().nodes[copy].name;
        *name = name.take().or(node.name);
        let stage = (latest.is_some() || levels > 0).then_some(stage);
        self.placed.insert(id, Placed { stage, levels, copies: vec![copy] });
    }

    fn levels(&self, cell: Cell) -> u32 {
        let width = |id: Id| self.net.signal(id).width();
        match cell {
            // With a register on each side, it fits a DSP block.
            Cell::Binary(Operator::Multiply, ..) => self.depth,
            Cell::Binary(Operator::Add | Operator::Subtract | Operator::Less, left, right) => {
                2 + width(left).max(width(right)) / CARRIES_PER_LEVEL
            }
            Cell::Binary(Operator::Equal, ..) => 2,
            Cell::Binary(..) | Cell::Select { .. } | Cell::Lookup { .. } => 1,
            _ => 0,
        }
    }

    /// The value of a placed cell, delayed to this stage.
    fn at(&mut self, id: Id, stage: u32) -> Id {
        let placed = self.placed.get_mut(&id).expect("operands are placed first");
        let delay = placed.stage.map_or(0, |own| stage - own) as usize;
        // Every shift of a value shares the registers of that value.
        if let (base, zeros @ 1..) = self.net.signal(id).unshifted() {
            return (self.net.signal(self.at(base.id, stage)) << zeros).id;
        }
        while placed.copies.len() <= delay {
            let last = self.net.signal(placed.copies[placed.copies.len() - 1]);
            placed.copies.push(last.sampled(self.enable).id);
        }
        placed.copies[delay]
    }
}
