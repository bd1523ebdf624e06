//! Plans where each value's elements live, reusing memory once its last reader has run.

use std::collections::BTreeMap;

use mnc_dialect::{FlowView, Kind};
use mnc_graph::ValueId;
use mnc_runtime::abi::ALIGNMENT;

use super::schedule::{Step, Work};
use crate::{Options, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The elements are never stored.
    None,
    /// The caller's memory, by the parameter's position.
    Input(usize),
    Constant(ValueId),
    /// A byte offset, for a value of known size.
    Arena(usize),
    /// A buffer that grows at run time, for the others.
    Slot(usize),
}

pub struct MemoryPlan {
    pub values: Vec<Storage>,
    /// Where each return is handed over. An input or a constant has to be copied there.
    pub returns: Vec<Storage>,
    pub arena_bytes: usize,
    pub slots: usize,
}

/// What each value's offset in the arena is a multiple of. A small machine has no bytes to spare.
pub fn alignment(target: &Target) -> usize {
    let lanes = target.variants.first().map_or(1, |variant| variant.lanes);
    if target.is_freestanding() { lanes as usize * size_of::<i32>() } else { ALIGNMENT }
}

pub fn plan(flow: &FlowView, steps: &[Step], options: &Options) -> MemoryPlan {
    let mut owners: Vec<ValueId> = (0..flow.nodes.len()).collect();
    let mut last_use = vec![0; flow.nodes.len()];
    for (time, step) in steps.iter().enumerate() {
        if let Work::Alias(source) = step.work {
            owners[step.last] = owners[source];
        }
        step.buffers().into_iter().for_each(|id| last_use[owners[id]] = time);
    }
    flow.returns.iter().for_each(|&(_, id)| last_use[owners[id]] = steps.len());

    let mut allocator = Allocator { alignment: alignment(&options.target), ..Allocator::default() };
    let mut values = vec![Storage::None; flow.nodes.len()];
    let mut expiring = vec![Vec::new(); steps.len() + 1];
    for (time, step) in steps.iter().enumerate() {
        let node = &flow.nodes[step.last];
        values[step.last] = match (node.kind, &step.work) {
            (Kind::Parameter { .. }, _) => Storage::Input(step.last),
            (Kind::Constant(_), _) => Storage::Constant(step.last),
            (_, Work::None) => Storage::None,
            (_, Work::Alias(source)) => values[*source],
            _ => {
                expiring[last_use[step.last]].push(step.last);
                allocator.take(node.fixed_count())
            }
        };
        if options.reuse_buffers {
            expiring[time].iter().for_each(|&id| allocator.release(values[id]));
        }
    }
    let hand_over = |&(_, id): &(&str, ValueId)| match values[id] {
        Storage::Input(_) | Storage::Constant(_) => allocator.take(flow.nodes[id].fixed_count()),
        owned => owned,
    };
    let returns = flow.returns.iter().map(hand_over).collect();
    MemoryPlan { values, returns, arena_bytes: allocator.arena_bytes, slots: allocator.slots }
}

#[derive(Default)]
struct Allocator {
    alignment: usize,
    /// The start and the end of each block of the arena that is in use.
    blocks: BTreeMap<usize, usize>,
    arena_bytes: usize,
    free_slots: Vec<usize>,
    slots: usize,
}

impl Allocator {
    fn take(&mut self, count: Option<i64>) -> Storage {
        let Some(count) = count else {
            let slot = self.free_slots.pop().unwrap_or(self.slots);
            self.slots = self.slots.max(slot + 1);
            return Storage::Slot(slot);
        };
        let bytes = (count.max(1) as usize * size_of::<i32>()).next_multiple_of(self.alignment);
        // The first gap that fits.
        let mut start = 0;
        for (&used_from, &used_to) in &self.blocks {
            if start + bytes <= used_from {
                break;
            }
            start = used_to;
        }
        self.blocks.insert(start, start + bytes);
        self.arena_bytes = self.arena_bytes.max(start + bytes);
        Storage::Arena(start)
    }

    fn release(&mut self, storage: Storage) {
        match storage {
            Storage::Arena(start) => _ = self.blocks.remove(&start),
            Storage::Slot(slot) => self.free_slots.push(slot),
            Storage::None | Storage::Input(_) | Storage::Constant(_) => {}
        }
    }
}
