//! The note in which a library describes its functions, for callers that cannot read its header.

use std::collections::HashMap;

use mnc_graph::{Flow, Parameter, Plan, Scale, Wire};
use mnc_lowering::native::flow_symbol;
use mnc_ops::shape::UNKNOWN;
use serde_json::{Value, json};

pub const SECTION: &str = ".note.mnc";
const OWNER: &[u8; 4] = b"mnc\0";
/// The note's type. Members may be added to the JSON without changing it.
const VERSION: u32 = 1;

pub fn note(flows: &[Flow], prefix: &str, plan: Option<&Plan>) -> Vec<u8> {
    let mut scales = plan.map(scales).unwrap_or_default();
    let flows = Vec::from_iter(flows.iter().map(|flow| {
        let mut description = describe(flow, prefix);
        if let Some(scales) = scales.remove(&*flow.name) {
            description["scales"] = scales;
        }
        description
    }));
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

/// For each flow, how JSON's real numbers would become its inputs and come of its outputs.
fn scales(plan: &Plan) -> HashMap<&str, Value> {
    let written =
        HashMap::<_, _>::from_iter(plan.outputs.iter().rev().map(|it| (&it.name, &it.format)));
    let of_return = |name: &String| written.get(name).map_or(plan.scale, |it| it.scale(plan.scale));
    let of_argument = |wire: &Wire| match *wire {
        Wire::Input(input) => plan.inputs[input].format.scale(plan.scale),
        // Nothing clamps what one flow hands to another.
        Wire::Return { step, position } => {
            let places = of_return(&plan.steps[step].returns[position]).places;
            Scale { places, lowest: i64::MIN, highest: i64::MAX }
        }
    };
    let input =
        |scale: Scale| json!({ "clamp": [scale.lowest, scale.highest], "unit": scale.unit() });
    let of_step = plan.steps.iter().map(|step| {
        let inputs = Vec::from_iter(step.arguments.iter().map(of_argument).map(input));
        let outputs = Vec::from_iter(
            step.returns.iter().map(|name| json!({ "unit": of_return(name).unit() })),
        );
        (&*step.name, json!({ "inputs": inputs, "outputs": outputs }))
    });
    of_step.collect()
}
