//! Freestanding code under emulators. Many programs share one object, and so one emulator.

use std::sync::LazyLock;

use fastrand::Rng;
use mnc::cross::{Emulated, settle_shapes};
use mnc::verify::Verifier;
use mnc_codegen::{Artifact, Build, target_for_triple};
use mnc_graph::{Failure, Flow, Overflow, Program};
use mnc_host::{InputFlags, Inputs};
use mnc_language::Script;
use mnc_lowering::Options;

use crate::case::{Expected, cases_about, takes_every_case};
use crate::forms::compile;
use crate::hints::Hints;
use crate::programs::{Network, Palette, Predictor, generate, seeds, setting};

/// Few enough that most kernels are built for their shapes, as in a program of one's own.
const PROGRAMS_IN_AN_OBJECT: usize = 40;
/// The files of `tests/cases` that are about ops.
const OP_CASES: &str =
    "activations arithmetic constructors flows layout matrix miscompiles spatial";

/// A program whose shapes are all known, and its inputs.
struct Sample {
    label: String,
    program: Program,
    inputs: Inputs,
}

fn options(triple: &str, cpu: Option<&str>) -> Options {
    Options { target: target_for_triple(triple, cpu).unwrap(), ..Options::default() }
}

/// The flows that run, which is all but the one that computes what is printed.
fn running(program: &Program) -> Vec<Flow> {
    let runs = |flow: &&Flow| !flow.is_internal || flow.parameters.is_empty();
    program.flows.iter().filter(runs).cloned().collect()
}

impl Sample {
    fn new(
        number: usize,
        label: String,
        mut program: Program,
        mut inputs: Inputs,
    ) -> Result<Sample, Failure> {
        program.plan.prints.clear();
        for (step, flow) in program.flows.iter_mut().enumerate() {
            flow.name = format!("p{number}_{step}");
        }
        let options = &options("aarch64", None);
        settle_shapes(&mut program, &mut inputs, &InputFlags::default(), options)?;
        Build { flows: &running(&program), overflow: program.plan.overflow, options }
            .signatures()?;
        Ok(Sample { label, program, inputs })
    }
}

/// Gives how many of the samples got an answer. The interpreter refuses the others too.
fn agree(samples: &[Sample], options: &Options) -> usize {
    let machine = options.target.machine.as_ref().unwrap();
    let check = |samples: &[Sample]| {
        let flows = Vec::from_iter(samples.iter().flat_map(|sample| running(&sample.program)));
        let overflow = samples[0].program.plan.overflow;
        let build = Build { flows: &flows, overflow, options };
        let emulated = build
            .compile(Artifact::Object)
            .and_then(|object| Emulated::new(&object, &build, machine))
            .unwrap_or_else(|failure| panic!("{machine:?}: {failure}"));
        let is_answered = |Sample { label, program, inputs }: &&Sample| {
            let outcome = mnc_host::execute(&program.plan, &emulated.executor(program), inputs, 1);
            match (Verifier { program, overflow, subject: "the object" }).check(inputs, outcome) {
                Ok(_) => true,
                Err(Failure::Refused(_)) => false,
                Err(failure) => panic!("{failure}\n{machine:?}\n{label}"),
            }
        };
        samples.iter().filter(is_answered).count()
    };
    samples.chunks(PROGRAMS_IN_AN_OBJECT).map(check).sum()
}

/// Every case with an answer whose shapes do not depend on its data.
static CASES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let cases = cases_about(OP_CASES.split(' ')).into_iter();
    let cases = cases.filter(|case| matches!(case.expected, Expected::Reply(_)));
    let mut dynamic = Vec::new();
    let samples = Vec::from_iter(cases.enumerate().filter_map(|(number, case)| {
        let program = Script::check("p.mnd", &case.program).compile(None).unwrap();
        let folder = tempfile::tempdir().unwrap();
        case.write_to(folder.path());
        let json_file = Some(folder.path().join("inputs.json"));
        let flags = InputFlags { json_file, ..InputFlags::default() };
        let sample = mnc_host::load(&program.plan, &flags)
            .and_then(|inputs| Sample::new(number, case.name.clone(), program, inputs));
        match sample {
            Ok(sample) => return Some(sample),
            Err(Failure::Unsupported(_)) => dynamic.push(case.name),
            Err(failure) => panic!("{}: {failure}", case.name),
        }
        None
    }));
    println!("{} cases have static shapes, and these do not: {dynamic:?}", samples.len());
    assert!(samples.len() > 20 * dynamic.len());
    samples
});

/// Each case runs on two of the four machines, unless `MNC_TEST_EVERY_CASE` is set.
fn cases_agree(triple: &str, half: usize) {
    let is_taken = |(position, _): &(usize, _)| takes_every_case() || position % 2 == half;
    let parts = CASES.chunks(PROGRAMS_IN_AN_OBJECT).enumerate().filter(is_taken);
    for (_, cases) in parts {
        assert_eq!(agree(cases, &options(triple, None)), cases.len());
    }
}

#[test]
fn the_op_cases_on_aarch64() {
    cases_agree("aarch64-unknown-linux-gnu", 0);
}

#[test]
fn the_op_cases_on_riscv64() {
    cases_agree("riscv64-unknown-linux-gnu", 1);
}

#[test]
fn the_op_cases_as_webassembly() {
    cases_agree("wasm32-unknown-unknown", 0);
}

#[test]
fn the_op_cases_on_cortex_m() {
    cases_agree("thumbv7em-none-eabihf", 1);
}

/// Each machine gets programs of its own, in each mode by turns.
#[test]
fn generated_programs_on_every_kind_of_machine() {
    let machines = [
        ("aarch64-none-elf", None),
        ("aarch64-none-elf", Some("cortex-a53")),
        ("aarch64", Some("neon")),
        ("riscv64-unknown-elf", None),
        ("thumbv6m-none-eabi", None),
        ("thumbv8.1m.main-none-eabi", None),
        ("wasm32", None),
        ("wasm32", Some("simd128")),
    ];
    let modes = [
        (Overflow::Wrap, true),
        (Overflow::Wrap, false),
        (Overflow::Trap, true),
        (Overflow::Saturate(-900, 1000), true),
    ];
    let mut rng = Rng::with_seed(setting("MNC_TEST_SEED", 0));
    let count = setting("MNC_TEST_PROGRAMS", 64) as usize / (machines.len() * modes.len());
    let (mut answered, mut built) = (0, 0);
    for (triple, cpu) in machines {
        // Only optimised code that wraps has vectors.
        let modes = if cpu.is_some() { &modes[..1] } else { &modes };
        for &(overflow, optimise) in modes {
            let sample = |number: usize| {
                let generated = generate(&mut rng, Palette::ANY, None);
                let (source, values) = (generated.source(), generated.arguments());
                let mut program = compile(&source);
                program.plan.overflow = overflow;
                [Hints::Shapes, Hints::Frozen][number % 2].apply(&mut program, &values);
                let inputs = Inputs::of(values.into_iter().map(Some).collect());
                let sample = Sample::new(number, source, program, inputs).ok()?;
                // Some shapes are known only once constants are folded.
                let options = &Options { optimise, ..options(triple, cpu) };
                Build { flows: &running(&sample.program), overflow, options }
                    .signatures()
                    .ok()
                    .map(|_| sample)
            };
            let samples = Vec::from_iter((0..).filter_map(sample).take(count * 4 / modes.len()));
            answered += agree(&samples, &Options { optimise, ..options(triple, cpu) });
            built += samples.len();
        }
    }
    assert!(2 * answered > built, "only {answered} of {built} programs got an answer");
}

/// Each kind of dot product, and none.
#[test]
fn networks_on_every_kind_of_machine() {
    let machines = [
        ("aarch64", Some("cortex-a76")),
        ("aarch64-none-elf", Some("cortex-a53")),
        ("riscv64-unknown-elf", None),
        ("thumbv6m-none-eabi", None),
        ("thumbv7em-none-eabi", None),
        ("wasm32", Some("simd128")),
    ];
    let (mut seeds, count) = (seeds(), setting("MNC_TEST_NETWORKS", 36) as usize / machines.len());
    for (triple, cpu) in machines {
        let sample = |(seed, mut rng): (u64, Rng)| {
            let Network { source, values } = Network::draw(&mut rng, 1000);
            let mut program = compile(&source);
            Hints::Model(Some(0)).apply(&mut program, &values);
            let inputs = Inputs::of(values.into_iter().map(Some).collect());
            Sample::new(seed as usize, source, program, inputs).ok()
        };
        let samples = Vec::from_iter(seeds.by_ref().filter_map(sample).take(count));
        assert!(2 * agree(&samples, &options(triple, cpu)) >= count, "too few answers on {triple}");
    }
}

#[test]
fn fitted_models_predict_on_a_microcontroller_and_in_webassembly() {
    let mut seeds = seeds();
    for triple in ["thumbv6m-none-eabi", "wasm32"] {
        let sample = |(seed, mut rng): (u64, Rng)| {
            let Predictor { source, values } = Predictor::draw(&mut rng);
            let inputs = Inputs::of(values.into_iter().map(Some).collect());
            Sample::new(seed as usize, source.clone(), compile(&source), inputs).unwrap()
        };
        let samples = Vec::from_iter(seeds.by_ref().take(30).map(sample));
        assert_eq!(agree(&samples, &options(triple, None)), samples.len());
    }
}
