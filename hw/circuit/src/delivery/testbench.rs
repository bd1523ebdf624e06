//! The testbench: a source for each input, a sink for each output, and their vectors.

use std::iter;

use mnc_graph::Tensor;

use super::stimulus::{Manner, Run, Runs};
use super::{all_pins, fill, pins};
use crate::{Circuit, Port};

pub const SOURCES: [&str; 3] = ["tb/mnc_testbench.v", "tb/mnc_source.v", "tb/mnc_sink.v"];

/// With no stall.
pub fn cycles(circuit: &Circuit, runs: &Runs) -> u64 {
    let each = circuit.interval + circuit.reload;
    each.saturating_mul(runs.all.len() as u64).saturating_add(circuit.latency)
}

pub fn files(circuit: &Circuit, runs: &Runs) -> Vec<(String, String)> {
    let mut files = Vec::new();
    let wire = |pin: &super::Pin| format!("  wire [{}:0] {};", pin.bits - 1, pin.name);
    let all_pins = all_pins(circuit);
    let streams = all_pins.iter().filter(|pin| !pin.name.starts_with("error"));
    let mut lines = Vec::from_iter(streams.map(wire));
    for (position, port) in circuit.inputs.iter().enumerate() {
        let file = format!("tb/input_{}.hex", port.name);
        let tensors = runs.all.iter().map(|run| Some(&run.inputs[position]));
        lines.push(source(port, position, &file, &runs.all));
        files.push((file, vectors(port, tensors)));
    }
    for (position, port) in circuit.outputs.iter().enumerate() {
        let file = format!("tb/expected_{}.hex", port.name);
        let tensors = runs.all.iter().map(|run| run.answer.as_ref().map(|all| &all[position]));
        lines.push(sink(port, position, &file, runs, circuit.inputs.is_empty()));
        files.extend(runs.are_checked.then(|| (file, vectors(port, tensors))));
    }
    let inputs = |is_kept: bool| circuit.inputs.iter().filter(move |port| port.is_kept == is_kept);
    let counts = [
        (
            "started",
            nested("most", "0", inputs(false).map(|port| format!("started_{}", port.name))),
        ),
        (
            "supplied",
            nested("least", "RUNS", inputs(true).map(|port| format!("offered_{}", port.name))),
        ),
        (
            "finished",
            nested(
                "least",
                "RUNS",
                circuit.outputs.iter().map(|port| format!("taken_{}", port.name)),
            ),
        ),
    ];
    lines.push(String::new());
    lines.extend(counts.map(|(name, count)| format!("  assign {name} = {count};")));
    let names = ["clk", "rst_n"].into_iter().chain(all_pins.iter().map(|pin| &*pin.name));
    let connections = Vec::from_iter(names.map(|name| format!("    .{name}({name})")));
    lines.push(format!("\n  {} circuit (\n{}\n  );", circuit.name, connections.join(",\n")));

    let second_reset = if runs.are_checked { 2 + circuit.latency / 2 } else { 0 };
    let top = fill(
        include_str!("../../templates/mnc_testbench.v"),
        &[
            ("TOP", &circuit.name),
            ("RUNS", &runs.all.len()),
            ("LATENCY", &circuit.latency),
            ("INTERVAL", &circuit.interval),
            ("PATIENCE", &cycles(circuit, runs).saturating_add(1000).saturating_mul(16)),
            ("SECOND_RESET", &second_reset),
            ("CODE_BITS", &circuit.code_bits),
            ("PORTS", &lines.join("\n")),
        ],
    );
    let texts = [
        &top,
        include_str!("../../templates/mnc_source.v"),
        include_str!("../../templates/mnc_sink.v"),
        include_str!("../../templates/main.cpp"),
    ];
    let paths = SOURCES.into_iter().chain(["tb/main.cpp"]);
    files.extend(paths.zip(texts).map(|(path, text)| (path.into(), text.into())));
    files
}

fn nested(function: &str, start: &str, counts: impl Iterator<Item = String>) -> String {
    counts.fold(start.into(), |inner, count| format!("{function}({count}, {inner})"))
}

/// One element in a line. A refused run has zeros, which nothing compares.
fn vectors<'t>(port: &Port, tensors: impl Iterator<Item = Option<&'t Tensor>>) -> String {
    let (mask, digits) = (u32::MAX >> (32 - port.bits), port.bits as usize / 4);
    let elements = tensors.flat_map(|tensor| {
        let given = tensor.into_iter().flat_map(Tensor::data).copied();
        given.chain(iter::repeat(0)).take(port.length)
    });
    elements.map(|element| format!("{:0digits$x}\n", element.cast_unsigned() & mask)).collect()
}

fn source(port: &Port, position: usize, file: &str, runs: &[Run]) -> String {
    let manner = |run: usize| match runs[run].misframed {
        Some((input, manner)) if input == position => manner,
        _ if port.is_kept
            && run > 0
            && runs[run].inputs[position] == runs[run - 1].inputs[position] =>
        {
            Manner::Kept
        }
        _ => Manner::Whole,
    };
    let manners: String =
        (0..runs.len()).rev().map(|run| format!("{:02b}", manner(run) as u8)).collect();
    // New weights wait for the run before theirs to end, and their run waits for them.
    let allowed = if port.is_kept { "finished + 32'd1" } else { "supplied" };
    let (name, seed) = (&port.name, 2 * position + 1);
    format!(
        "\n  wire [31:0] offered_{name}, started_{name};\n  \
         mnc_source #({},\n    .MANNERS({}'b{manners})) source_{name} (\n    \
         .allowed({allowed}), .run(offered_{name}), .started(started_{name}),\n    {});",
        parameters(port, file, seed),
        manners.len(),
        connections(port, true),
    )
}

fn sink(port: &Port, position: usize, file: &str, runs: &Runs, is_endless: bool) -> String {
    let refused: String =
        runs.all.iter().rev().map(|run| if run.answer.is_none() { '1' } else { '0' }).collect();
    let [is_signed, checks, prints, is_endless] =
        [port.bounds.is_signed(), runs.are_checked, runs.is_recorded, is_endless].map(u8::from);
    let (name, seed) = (&port.name, 2 * position + 2);
    format!(
        "\n  wire [31:0] taken_{name};\n  \
         mnc_sink #({},\n    .NAME(\"{name}\"), .SIGNED({is_signed}), .CHECKS({checks}), \
         .PRINTS({prints}), .ENDLESS({is_endless}),\n    .REFUSED({}'b{refused})) sink_{name} (\n    \
         .run(taken_{name}), .error(error),\n    {});",
        parameters(port, file, seed),
        refused.len(),
        connections(port, false),
    )
}

fn parameters(port: &Port, file: &str, seed: usize) -> String {
    let (bits, per_beat, beats) = (port.bits, port.per_beat, port.beats());
    format!(
        ".FILE(\"{file}\"), .BITS({bits}), .PER_BEAT({per_beat}), .BEATS({beats}), .RUNS(RUNS), \
         .SEED({seed})"
    )
}

fn connections(port: &Port, is_input: bool) -> String {
    let [data, valid, last, ready] = pins(port, is_input).map(|pin| pin.name);
    format!(
        ".clk(clk), .rst_n(rst_n), .tdata({data}), .tvalid({valid}),\n    .tlast({last}), .tready({ready})"
    )
}
