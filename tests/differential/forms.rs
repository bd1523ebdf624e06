//! The ways in which one program can be built, and the comparison of each with the interpreter.

use mnc::Loaded;
use mnc::verify::Verifier;
use mnc_codegen::{Artifact, Build};
use mnc_graph::{Failure, Overflow, Program, Tensor};
use mnc_host::Inputs;
use mnc_language::Script;
use mnc_lowering::Options;
use mnc_ops::shape::UNKNOWN;
use mnc_runtime::abi::Level;

pub fn source(places: u32, parameters: &str, body: &str, returns: &str) -> String {
    format!(
        "mnd::quantmax=1000; mnd::quantmin=-900; mnd::quantres={places};\n\
         calc::lambda_flow f({parameters}) {{\n{body}\n}} return {returns};\n"
    )
}

pub fn compile(source: &str) -> Program {
    let script = Script::check("p.mnd", source);
    script
        .compile(None)
        .unwrap_or_else(|failure| panic!("{}{failure}\n{source}", script.render(false)))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// The default, with a kernel for each instruction set.
    AnyCpu,
    Unoptimised,
    /// The baseline instruction set alone.
    Portable,
    /// This machine's instructions, with the lanes of AVX-512 whether it has them or not.
    SixteenLanes,
    NoReuse,
    Trap,
    Saturate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hints {
    None,
    Ranks,
    Shapes,
    /// Shapes, and ranges that just hold.
    Ranges,
    /// Shapes, and ranges that the inputs break, which a library has to survive.
    WrongRanges,
    /// Shapes and ranges, and every input but the first frozen.
    Frozen,
}

impl Code {
    pub const ALL: [Code; 7] = [
        Code::AnyCpu,
        Code::Unoptimised,
        Code::Portable,
        Code::SixteenLanes,
        Code::NoReuse,
        Code::Trap,
        Code::Saturate,
    ];

    pub fn overflow(self) -> Overflow {
        match self {
            Code::Trap => Overflow::Trap,
            Code::Saturate => Overflow::Saturate,
            _ => Overflow::Wrap,
        }
    }

    fn options(self) -> Options {
        let mut options = Options {
            optimise: self != Code::Unoptimised,
            reuse_buffers: self != Code::NoReuse,
            ..Options::default()
        };
        match self {
            Code::AnyCpu => {}
            Code::Portable => {
                options.target.variants.retain(|variant| variant.level == Level::Portable)
            }
            _ => options.target = mnc_codegen::target_for_cpu("native").unwrap(),
        }
        if self == Code::SixteenLanes {
            options.target.variants[0].lanes = 16;
        }
        options
    }
}

impl Hints {
    pub const ALL: [Hints; 6] = [
        Hints::None,
        Hints::Ranks,
        Hints::Shapes,
        Hints::Ranges,
        Hints::WrongRanges,
        Hints::Frozen,
    ];

    pub fn apply(self, program: &mut Program, values: &[Tensor]) {
        for (position, value) in values.iter().enumerate().filter(|_| self != Hints::None) {
            let data = value.data().iter().copied();
            let range = match self {
                Hints::Ranges | Hints::Frozen => data.clone().min().zip(data.max()),
                Hints::WrongRanges => Some((1, 1 + position as i32 % 2)),
                _ => None,
            };
            let shape = value
                .shape()
                .iter()
                .map(|&length| if self == Hints::Ranks { UNKNOWN } else { length });
            let name = program.plan.inputs[position].name.clone();
            program.promise(&name, |promise| {
                (promise.shape, promise.range) = (Some(shape.clone().collect()), range)
            });
            // The host would refuse a broken range before the compiled code saw it.
            program.plan.inputs[position].promise.range = None;
            if self == Hints::Frozen && position > 0 {
                program.freeze(position, value.clone());
            }
        }
    }
}

/// Builds once, with hints from the first set of inputs, and compares on every set and on one
/// and three threads. Gives how many sets got an answer.
pub fn agree(source: &str, code: Code, hints: Hints, sets: &[Vec<Tensor>]) -> usize {
    let (mut program, overflow, options) = (compile(source), code.overflow(), code.options());
    hints.apply(&mut program, &sets[0]);
    let library =
        Build { flows: &program.flows, overflow, options: &options }.compile(Artifact::Library);
    let loaded = library.and_then(|library| Loaded::new(&library));
    let executor = loaded.as_ref().map(|loaded| loaded.executor(&program, "mnc").unwrap());
    let verifier = Verifier { program: &program, overflow, subject: "native code" };
    let is_answered = |values: &&Vec<Tensor>| {
        let inputs = Inputs::of(values.iter().cloned().map(Some).collect());
        let run = |threads| match &executor {
            Ok(executor) => mnc_host::execute(&program.plan, executor, &inputs, threads),
            Err(failure) => Err((*failure).clone()),
        };
        let context = || {
            let shapes: Vec<_> = values.iter().map(Tensor::shape).collect();
            format!("{code:?} with hints {hints:?}, on shapes {shapes:?}\n{source}")
        };
        let outcome = run(1);
        assert!(outcome == run(3), "the threads change the outcome: {}", context());
        match verifier.check(&inputs, outcome) {
            Ok(_) => true,
            Err(Failure::Refused(reason)) => {
                // With ops left as written, the first overflow and its exact value are the same too.
                let options = mnc_oracle::Options { overflow, reuse_buffers: true };
                let interpreter = mnc_oracle::Interpreter { flows: &program.flows, options };
                if reason.contains("overflow trap") {
                    let expected = mnc_host::execute(&program.plan, &interpreter, &inputs, 1);
                    assert_eq!(expected.err(), Some(Failure::Refused(reason)), "{}", context());
                }
                false
            }
            Err(failure) => panic!("{failure}\n{}", context()),
        }
    };
    sets.iter().filter(is_answered).count()
}
