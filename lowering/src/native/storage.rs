//! Plans where each buffer lives, reusing memory once its last reader has run.

use std::collections::BTreeMap;

use mnc_core::abi::ALIGNMENT;
use mnc_primitives::{Buffer, BufferId, Source};

use super::schedule::Schedule;
use crate::{Options, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The elements are never stored.
    None,
    /// The caller's memory, by the parameter's position.
    Input(usize),
    Constant(BufferId),
    /// A byte offset, for a value of known size.
    Arena(usize),
    /// A buffer that grows at run time, for the others.
    Slot(usize),
}

pub struct MemoryPlan {
    pub buffers: Vec<Storage>,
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

/// A constant's elements in their stored width. Every target is little-endian.
pub fn bytes_of(constant: &Buffer) -> Vec<u8> {
    let (elements, width) = (constant.elements().unwrap_or_default(), constant.bits as usize / 8);
    let low_bytes = |element: &i32| element.to_le_bytes().into_iter().take(width);
    if width == 4 {
        bytemuck::cast_slice(&elements).into()
    } else {
        elements.iter().flat_map(low_bytes).collect()
    }
}

pub fn plan(Schedule { program, tasks }: &Schedule, options: &Options) -> MemoryPlan {
    let mut last_use = vec![0; program.buffers.len()];
    for (time, task) in tasks.iter().enumerate() {
        task.buffers().for_each(|buffer| last_use[buffer] = time);
    }
    program.returns.iter().for_each(|&buffer| last_use[buffer] = tasks.len());

    let mut allocator = Allocator { alignment: alignment(&options.target), ..Allocator::default() };
    let given = |(id, buffer): (BufferId, &Buffer)| match buffer.source {
        Source::Parameter => Storage::Input(buffer.value),
        Source::Constant(_) => Storage::Constant(id),
        Source::Result | Source::Temporary(_) => Storage::None,
    };
    let mut buffers = Vec::from_iter(program.buffers.iter().enumerate().map(given));
    let mut expiring = vec![Vec::new(); tasks.len() + 1];
    for (time, task) in tasks.iter().enumerate() {
        if let Some(result) = task.result().filter(|&result| buffers[result] == Storage::None) {
            expiring[last_use[result]].push(result);
            buffers[result] = allocator.take(&program.buffers[result]);
        }
        if options.reuse_buffers {
            expiring[time].iter().for_each(|&buffer| allocator.release(buffers[buffer]));
        }
    }
    let hand_over = |&buffer: &BufferId| match buffers[buffer] {
        Storage::Input(_) | Storage::Constant(_) => allocator.take(&program.buffers[buffer]),
        owned => owned,
    };
    let returns = program.returns.iter().map(hand_over).collect();
    MemoryPlan { buffers, returns, arena_bytes: allocator.arena_bytes, slots: allocator.slots }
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
    fn take(&mut self, buffer: &Buffer) -> Storage {
        let Some(count) = buffer.length.fixed() else {
            let slot = self.free_slots.pop().unwrap_or(self.slots);
            self.slots = self.slots.max(slot + 1);
            return Storage::Slot(slot);
        };
        let bytes =
            (count.max(1) as usize * buffer.bits as usize / 8).next_multiple_of(self.alignment);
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
