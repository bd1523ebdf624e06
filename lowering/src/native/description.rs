//! Writes the description from which the runtime checks a flow's shapes and words its refusals.

use std::collections::HashMap;

use bytemuck::{bytes_of, cast_slice};
use mnc_core::abi::{FlowHeader, Level, ValueRecord};
use mnc_dialect::FlowView;
use mnc_ops::OpKind;

use super::storage::MemoryPlan;

/// The shapes and texts after the records, each stored once.
struct Tail {
    start: usize,
    bytes: Vec<u8>,
    offsets: HashMap<Vec<u8>, u32>,
}

impl Tail {
    fn add(&mut self, item: &[u8]) -> u32 {
        *self.offsets.entry(item.to_vec()).or_insert_with(|| {
            let offset = self.start + self.bytes.len();
            self.bytes.extend(item);
            self.bytes.resize(self.bytes.len().next_multiple_of(size_of::<i64>()), 0);
            offset as u32
        })
    }

    fn add_text(&mut self, text: &str) -> u32 {
        self.add(&[text.as_bytes(), &[0]].concat())
    }
}

pub fn describe(flow: &FlowView, memory: &MemoryPlan, level: Level) -> Vec<u8> {
    let start = size_of::<FlowHeader>() + flow.nodes.len() * size_of::<ValueRecord>();
    let mut tail = Tail { start, bytes: Vec::new(), offsets: HashMap::new() };
    let records: Vec<ValueRecord> = (flow.nodes.iter())
        .map(|node| {
            let origin = node.origin();
            let site = origin.site();
            ValueRecord {
                op: node.op().copied().unwrap_or(OpKind::Add.into()),
                operands: std::array::from_fn(|position| {
                    node.operands.get(position).map_or(0, |&id| id as u32)
                }),
                rank: node.shape.as_ref().map_or(-1, |shape| shape.len() as i32),
                shape: tail.add(cast_slice(node.shape.as_deref().unwrap_or_default())),
                binding: tail.add_text(site.binding),
                operand_names: site.operands.map(|name| tail.add_text(name)),
                excerpt: tail.add_text(site.excerpt),
            }
        })
        .collect();
    let header = FlowHeader {
        bytes: (start + tail.bytes.len()) as u32,
        values: flow.nodes.len() as u32,
        parameters: flow.parameter_count() as u32,
        slots: memory.slots as u32,
        arena_bytes: memory.arena_bytes as u64,
        level,
    };
    [bytes_of(&header), cast_slice(&records), &tail.bytes].concat()
}
