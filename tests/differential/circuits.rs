//! Random programs as circuits of both styles, each simulated by its own testbench.

use std::collections::HashSet;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use mnc_graph::{Failure, Overflow};
use mnc_hw::{Circuit, Folder, Settings, Simulator, Style};
use mnc_lowering::Options;
use mnc_ops::{Family, OpKind};

use crate::forms::{Hints, compile};
use crate::generator::{Generated, generate_with_lengths};
use crate::random::setting;
use crate::values::pick;

/// Icarus takes minutes to compile a few megabytes.
const MOST_VERILOG_BYTES: usize = 400_000;

/// Gives whether the circuit answered a run.
fn check(style: Style, rng: &mut Rng, generated: &Generated) -> Result<bool, String> {
    let Generated { source, inputs, .. } = generated;
    let hints = pick(rng, &[Hints::Shapes, Hints::Ranges, Hints::Ranges, Hints::Frozen]);
    let overflow = pick(rng, &[Overflow::Wrap, Overflow::Wrap, Overflow::Trap, Overflow::Saturate]);
    let mut program = compile(source);
    hints.apply(&mut program, inputs);
    let flow = &program.flows[0];
    let keepable = flow.parameters.iter().skip(1).filter(|_| style == Style::Folded);
    let kept = keepable.filter(|_| rng.u8(..4) == 0).map(|at| at.name.clone()).collect();
    let (depth, lanes) = (pick(rng, &[2, 6, 20]), rng.usize(1..5));
    let settings = Settings { style: Some(style), depth, lanes, kept };
    let options = Options { optimise: rng.u8(..4) > 0, ..Options::default() };
    let blame = |fault: String| {
        let shapes = Vec::from_iter(inputs.iter().map(|input| input.shape()));
        format!("{fault}\n{hints:?} {overflow:?} {settings:?} {shapes:?}\n{source}")
    };

    let given = Vec::from_iter(inputs.iter().take(flow.parameters.len()));
    let reference = mnc_oracle::Options { overflow, reuse_buffers: true };
    let circuit = match mnc_hw::generate(flow, overflow, &options, &settings) {
        Err(Failure::Unsupported(_)) => return Ok(false),
        Err(Failure::Refused(_)) if mnc_oracle::evaluate(flow, &given, reference).is_err() => {
            return Ok(false);
        }
        outcome => outcome.map_err(|failure| blame(failure.to_string()))?,
    };
    if circuit.verilog.text.len() > MOST_VERILOG_BYTES {
        return Ok(false);
    }
    let given = Vec::from_iter(given.into_iter().map(Some));
    let runs =
        mnc_hw::draw_runs(&circuit, &given, |run| mnc_oracle::evaluate(flow, run, reference));
    let runs = runs.unwrap();
    let folder = Folder::new(&circuit, &runs, Some(Simulator::Icarus));
    folder.check().map_err(|failure| blame(failure.to_string()))?;
    lint(&circuit).map_err(blame)?;
    Ok(runs.counts()[0] > 0)
}

fn lint(circuit: &Circuit) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("{}.v", circuit.name));
    fs::write(&path, &circuit.verilog.text).unwrap();
    let linted = Command::new("verilator").args(["--lint-only", "-Wall"]).arg(path).output();
    let linted = linted.expect("Verilator is installed");
    let said = String::from_utf8_lossy(&linted.stderr);
    if linted.status.success() && said.is_empty() { Ok(()) } else { Err(format!("{said:.1500}")) }
}

/// After the first programs, it takes only those with an op that no answer has come from yet.
fn check_programs(style: Style, lengths: &[i64]) {
    let (first, count) = (setting("MNC_TEST_SEED", 0) << 32, setting("MNC_TEST_PROGRAMS", 50));
    let has_circuit = |kind: &OpKind| {
        kind.family() != Family::Service && !matches!(kind, OpKind::Determinant | OpKind::Adjugate)
    };
    let mut missed: HashSet<_> = OpKind::ALL.iter().copied().filter(has_circuit).collect();
    let mut answered = 0;
    for seed in first..first + 10 * count + 2000 {
        if answered >= count && missed.is_empty() {
            return;
        }
        let rng = &mut Rng::with_seed(seed);
        let generated = generate_with_lengths(rng, lengths);
        let is_wanted =
            answered < count || generated.kinds.iter().any(|kind| missed.contains(kind));
        let fail = |fault| panic!("seed {seed}: {fault}");
        if is_wanted && check(style, rng, &generated).unwrap_or_else(fail) {
            answered += 1;
            missed.retain(|kind| !generated.kinds.contains(kind));
        }
    }
    panic!("no circuit that gave an answer has {missed:?}");
}

#[test]
fn parallel_circuits_equal_the_interpreter() {
    check_programs(Style::Parallel, &[1, 2, 2, 3]);
}

#[test]
fn folded_circuits_equal_the_interpreter() {
    check_programs(Style::Folded, &[1, 2, 3, 4, 5]);
}
