//! The note in which a library describes its functions, for callers that cannot read its header.

use mnc_graph::{Flow, Parameter};
use mnc_lowering::native::flow_symbol;
use mnc_ops::shape::UNKNOWN;
use serde_json::{Value, json};

pub const SECTION: &str = ".note.mnc";
const OWNER: &[u8; 4] = b"mnc\0";
/// The note's type. Members may be added to the JSON without changing it.
const VERSION: u32 = 1;

pub fn note(flows: &[Flow], prefix: &str) -> Vec<u8> {
    let flows = Vec::from_iter(flows.iter().map(|flow| describe(flow, prefix)));
    let text = json!({ "flows": flows, "prefix": prefix }).to_string();
    let head = [OWNER.len() as u32, text.len() as u32, VERSION].map(u32::to_ne_bytes);
    let mut note = [head.as_flattened(), OWNER, text.as_bytes()].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

fn describe(flow: &Flow, prefix: &str) -> Value {
    let known = |&length: &i64| (length != UNKNOWN).then_some(length);
    let input = |Parameter { name, promise }: &Parameter| {
        let shape = promise.shape.as_ref().map(|shape| Vec::from_iter(shape.iter().map(known)));
        json!({ "name": name, "range": promise.range, "shape": shape })
    };
    json!({
        "inputs": Vec::from_iter(flow.parameters.iter().map(input)),
        "name": flow.name,
        "outputs": Vec::from_iter(flow.returns.iter().map(|output| &output.name)),
        "symbol": flow_symbol(prefix, &flow.name),
        "unit": flow.scale.unit(),
    })
}
