//! `report.json`, and the summary that a build prints.

use std::fmt;

use mnc_netlist::Bounds;
use mnc_ops::shape::Shown;
use serde::{Deserialize, Serialize};

use crate::{Circuit, Port};

const GENERATOR: &str = "mnc";
/// Rises only when a key changes its meaning or goes.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Report<'c> {
    generator: &'static str,
    format: u32,
    top: &'c str,
    style: &'static str,
    latency: u64,
    interval: u64,
    inputs: Vec<Stream<'c>>,
    outputs: Vec<Stream<'c>>,
    errors: Vec<Error<'c>>,
    widths: Vec<Width<'c>>,
    adders: usize,
    multipliers: usize,
    multiplier_widths: Vec<Multipliers>,
    register_bits: u64,
    memory_bits: u64,
    memories: Vec<Memory<'c>>,
    array: Option<Array>,
    files: Vec<String>,
}

#[derive(Deserialize)]
struct Listing {
    generator: String,
    files: Vec<String>,
}

#[derive(Serialize)]
struct Stream<'c> {
    name: &'c str,
    port: String,
    shape: &'c [i64],
    range: [i64; 2],
    signed: bool,
    element_bits: u32,
    elements_per_beat: usize,
    beats: u64,
    kept: bool,
}

#[derive(Serialize)]
struct Error<'c> {
    code: usize,
    message: &'c str,
}

#[derive(Serialize)]
struct Width<'c> {
    name: &'c str,
    line: u32,
    range: [i64; 2],
    bits: u32,
}

#[derive(Serialize)]
struct Multipliers {
    bits: [u32; 2],
    count: usize,
}

#[derive(Serialize)]
struct Memory<'c> {
    name: &'c str,
    kind: &'static str,
    words: usize,
    bits: u32,
}

#[derive(Serialize)]
struct Array {
    lanes: usize,
    multiplications: u64,
    computing_cycles: u64,
    busy: f64,
}

fn range(bounds: &Bounds) -> [i64; 2] {
    [&bounds.low, &bounds.high].map(|end| end.try_into().expect("a value is within int32"))
}

fn stream<'c>(side: char) -> impl Fn(&'c Port) -> Stream<'c> {
    move |port| Stream {
        name: &port.label,
        port: format!("{side}_axis_{}", port.name),
        shape: &port.shape,
        range: range(&port.bounds),
        signed: port.bounds.is_signed(),
        element_bits: port.bits,
        elements_per_beat: port.per_beat,
        beats: port.beats(),
        kept: port.is_kept,
    }
}

pub fn json(circuit: &Circuit, files: Vec<String>) -> String {
    let census = &circuit.verilog.census;
    let errors = circuit.errors.iter().map(|(&code, message)| Error { code, message });
    let widths = circuit.values.iter().map(|(name, line, bounds)| Width {
        name,
        line: *line,
        range: range(bounds),
        bits: bounds.bits(),
    });
    let multipliers = census.multipliers.iter();
    let multipliers = multipliers.map(|(&bits, &count)| Multipliers { bits: bits.into(), count });
    let memories = census.memories.iter().map(|memory| Memory {
        name: &memory.name,
        kind: if memory.is_rom { "rom" } else { "ram" },
        words: memory.words,
        bits: memory.bits,
    });
    let report = Report {
        generator: GENERATOR,
        format: FORMAT,
        top: &circuit.name,
        style: circuit.style.name(),
        latency: circuit.latency,
        interval: circuit.interval,
        inputs: circuit.inputs.iter().map(stream('s')).collect(),
        outputs: circuit.outputs.iter().map(stream('m')).collect(),
        errors: errors.collect(),
        widths: widths.collect(),
        adders: census.adders,
        multipliers: census.multipliers.values().sum(),
        multiplier_widths: multipliers.collect(),
        register_bits: census.register_bits,
        memory_bits: census.memory_bits(),
        memories: memories.collect(),
        array: circuit.array.map(|array| Array {
            lanes: array.lanes,
            multiplications: array.multiplications,
            computing_cycles: array.computing_cycles,
            busy: (array.busy_share() * 1e4).round() / 1e4,
        }),
        files,
    };
    serde_json::to_string_pretty(&report).expect("a report is plain data") + "\n"
}

pub fn listed_files(report: &[u8]) -> Option<Vec<String>> {
    let listing: Listing = serde_json::from_slice(report).ok()?;
    (listing.generator == GENERATOR).then_some(listing.files)
}

/// The summary.
impl fmt::Display for Circuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = self.reason.as_ref().map_or(String::new(), |reason| format!(", as {reason}"));
        writeln!(f, "{}: {} style{reason}", self.name, self.style.name())?;
        for (side, ports) in [("input ", &self.inputs), ("output", &self.outputs)] {
            for port in ports {
                let Port { label, shape, bounds, per_beat, bits, .. } = port;
                let (shape, kept) = (Shown(shape), if port.is_kept { ", kept" } else { "" });
                writeln!(
                    f,
                    "  {side}  {label} {shape} in {bounds}, {per_beat} x {bits} bits a beat{kept}"
                )?;
            }
        }
        writeln!(f, "  cycles  latency {}, interval {}", self.latency, self.interval)?;
        if let Some(array) = self.array {
            let percent = 100.0 * array.busy_share();
            writeln!(f, "  array   lanes {}, busy {percent:.1}% of the computing", array.lanes)?;
        }
        let census = &self.verilog.census;
        writeln!(
            f,
            "  size    adders {}, multipliers {}, register bits {}, memory bits {}",
            census.adders,
            census.multipliers.values().sum::<usize>(),
            census.register_bits,
            census.memory_bits(),
        )
    }
}
