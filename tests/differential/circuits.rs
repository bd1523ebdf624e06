//! Generated programs as circuits of both styles, each simulated by its own testbench.

use std::fs;
use std::process::Command;

use mnc_graph::{Failure, Overflow, Tensor};
use mnc_hw::{Circuit, Folder, Settings, Simulator, Style};
use mnc_lowering::Options;

use crate::forms::{compile, source};
use crate::hints::{Hints, unfrozen};
use crate::programs::{Finding, Outcome, Palette, Sizes, Subject, hunt};
use crate::targets::has_circuit;
use crate::values::{Draw, pick};

/// Icarus takes minutes to compile a few megabytes.
const MOST_VERILOG_BYTES: usize = 400_000;

#[derive(Debug)]
struct Hardware {
    style: Style,
    depth: u32,
    lanes: usize,
    /// Whether a folded circuit keeps its last input, if it has another.
    keeps: bool,
    optimise: bool,
    overflow: Overflow,
    hints: Hints,
}

impl Hardware {
    fn simulate(&self, source: &str, inputs: &[Tensor]) -> Result<Outcome, Failure> {
        let Hardware { style, depth, lanes, overflow, optimise, .. } = *self;
        let mut program = compile(source);
        self.hints.apply(&mut program, inputs);
        let (flow, given) = (&program.flows[0], unfrozen(&program, inputs));
        let kept = flow.parameters.iter().skip(1).next_back().filter(|_| self.keeps);
        let kept = Vec::from_iter(kept.map(|parameter| parameter.name.clone()));
        let settings = Settings { style: Some(style), depth, lanes, kept };
        let overflow = crate::forms::for_program(overflow, &program);
        let reference = mnc_oracle::Options { overflow, reuse_buffers: true };
        let interpret = |run: &[&Tensor]| mnc_oracle::evaluate(flow, run, reference);

        let options = Options { optimise, ..Options::default() };
        let circuit = match mnc_hw::generate(flow, overflow, &options, &settings) {
            Err(Failure::Unsupported(_)) => return Ok(Outcome::Unsupported),
            Err(Failure::Refused(_)) if interpret(&given).is_err() => return Ok(Outcome::Refused),
            outcome => outcome?,
        };
        if circuit.verilog.text.len() > MOST_VERILOG_BYTES {
            return Ok(Outcome::Unsupported);
        }
        let given = Vec::from_iter(given.into_iter().map(Some));
        let runs = mnc_hw::draw_runs(&circuit, &given, interpret)?;
        Folder::new(&circuit, &runs, Some(Simulator::Icarus)).check()?;
        lint(&circuit)?;
        Ok(if runs.counts()[0] > 0 { Outcome::Answered } else { Outcome::Refused })
    }
}

impl Subject for Hardware {
    fn hints(&self) -> Hints {
        self.hints
    }

    /// The testbench draws further inputs itself.
    fn compare(&self, source: &str, sets: &[Vec<Tensor>]) -> Result<Vec<Outcome>, Finding> {
        let outcome = self.simulate(source, &sets[0]);
        Ok(vec![outcome.map_err(|failure| Finding { set: 0, fault: failure.to_string() })?])
    }
}

fn lint(circuit: &Circuit) -> Result<(), Failure> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(format!("{}.v", circuit.name));
    fs::write(&path, &circuit.verilog.text).unwrap();
    let linted = Command::new("verilator").args(["--lint-only", "-Wall"]).arg(path).output();
    let linted = linted.expect("Verilator is installed");
    let said = String::from_utf8_lossy(&linted.stderr);
    let is_clean = linted.status.success() && said.is_empty();
    if is_clean { Ok(()) } else { Err(Failure::Internal(format!("{said:.1500}"))) }
}

fn check_programs(style: Style, lengths: &'static [i64]) {
    let sizes = Sizes { lengths, passes: &[2, 3], most_statements: 5, has_empty_tensors: false };
    hunt(25, |rng| {
        let subject = Hardware {
            style,
            depth: pick(rng, &[2, 6, 20]),
            lanes: rng.usize(1..5),
            keeps: style == Style::Folded && rng.u8(..3) == 0,
            optimise: rng.u8(..4) > 0,
            overflow: pick(
                rng,
                &[Overflow::Wrap, Overflow::Wrap, Overflow::Trap, crate::forms::SATURATE],
            ),
            hints: pick(rng, &[Hints::Shapes, Hints::Ranges, Hints::Ranges, Hints::Frozen]),
        };
        (subject, Palette { sizes, has: has_circuit })
    });
}

#[test]
fn generated_programs_as_parallel_circuits_equal_the_interpreter() {
    check_programs(Style::Parallel, &[1, 2, 2, 3]);
}

#[test]
fn generated_programs_as_folded_circuits_equal_the_interpreter() {
    check_programs(Style::Folded, &[1, 2, 3, 4, 5]);
}

#[test]
fn products_of_more_than_512_bits_pass_verilator() {
    let (style, overflow, hints) = (Style::Folded, Overflow::Wrap, Hints::Shapes);
    let subject =
        Hardware { style, depth: 20, lanes: 1, keeps: false, optimise: true, overflow, hints };
    let matrix = Draw::Within(i32::MIN, i32::MAX).tensor(&mut fastrand::Rng::with_seed(0), &[8, 8]);
    let outcome = subject.simulate(&source(0, "a", "a adjugate y =", "y"), &[matrix]);
    assert_eq!(outcome, Ok(Outcome::Answered));
}
