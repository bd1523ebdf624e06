//! The C header of a freestanding object.

use mnc_graph::Flow;
use mnc_lowering::Machine;
use mnc_lowering::native::{Port, Signature, static_symbol};
use mnc_ops::shape::{self, Shown};

use crate::HEADER_OPENING;

/// The only texts of the program in it are names, which the lexer limits to C's own alphabet.
pub fn static_header(
    flows: &[Flow],
    signatures: &[Signature],
    prefix: &str,
    Machine { triple, cpu, .. }: &Machine,
) -> String {
    let pairs = flows.iter().zip(signatures);
    let declarations: String =
        pairs.map(|(flow, signature)| declaration(flow, signature, prefix)).collect();
    format!(
        "{HEADER_OPENING} {version} for {triple}, CPU {cpu}. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {{
#endif

/* Tensors are row-major stored integers, and an output may share memory with an input. The arena
 * may start at any address, and holds nothing between calls. A flow returns 0, or else the source
 * line that refused the data, and has then written no output. */

/* Enough for any flow here. */
#define {upper}_ARENA_BYTES {arena}
{declarations}
#ifdef __cplusplus
}}
#endif
",
        version = env!("CARGO_PKG_VERSION"),
        upper = prefix.to_uppercase(),
        arena = signatures.iter().map(|signature| signature.arena_bytes).max().unwrap_or(1),
    )
}

fn declaration(flow: &Flow, signature: &Signature, prefix: &str) -> String {
    // The flow's name keeps its case, since two flows may differ in nothing else.
    let stem = format!("{}_FLOW_{}", prefix.to_uppercase(), flow.name);
    let port = |kind: &str, position: usize, Port { name, shape }: &Port, range: String| {
        let stem = format!("{stem}_{}{position}", kind.to_uppercase());
        let lengths = shape.iter().enumerate();
        let lengths: String =
            lengths.map(|(axis, length)| format!("#define {stem}_DIM{axis} {length}\n")).collect();
        format!(
            "/* {kind}s[{position}]: {name} {shown}{range} */\n\
             #define {stem}_ELEMENTS {count}\n#define {stem}_RANK {rank}\n{lengths}",
            shown = Shown(shape),
            count = shape::count(shape),
            rank = shape.len(),
        )
    };
    let inputs = signature.inputs.iter().zip(&flow.parameters).enumerate();
    let inputs = inputs.map(|(position, (input, parameter))| {
        let range = parameter.promise.range.map(|(low, high)| format!(" in {low}..{high}"));
        port("input", position, input, range.unwrap_or_default())
    });
    let outputs = signature.outputs.iter().enumerate();
    let outputs = outputs.map(|(position, output)| port("output", position, output, String::new()));
    format!(
        "
#define {stem}_ARENA_BYTES {arena}
#define {stem}_UNIT {unit} /* The stored integer that stands for 1. */
#define {stem}_INPUTS {input_count}
#define {stem}_OUTPUTS {output_count}
{ports}int32_t {name}(void *arena, const int32_t *const *inputs, int32_t *const *outputs);
",
        arena = signature.arena_bytes,
        unit = flow.scale.unit(),
        input_count = signature.inputs.len(),
        output_count = signature.outputs.len(),
        ports = inputs.chain(outputs).collect::<String>(),
        name = static_symbol(prefix, &flow.name),
    )
}
