//! The ways in which a program can be built as native code, and the comparison of each with the interpreter.

use mnc::Loaded;
use mnc::verify::Verifier;
use mnc_codegen::{Artifact, Build};
use mnc_core::abi::Level;
use mnc_graph::{Failure, Overflow, Program, Tensor};
use mnc_host::Inputs;
use mnc_language::Script;
use mnc_lowering::{Dot, Options};

use crate::hints::Hints;
use crate::programs::{Finding, Outcome, Subject};

/// Stands for the saturation of whichever program is at hand.
pub const SATURATE: Overflow = Overflow::Saturate(0, 0);

pub fn for_program(overflow: Overflow, program: &Program) -> Overflow {
    if overflow == SATURATE { program.plan.scale.saturation() } else { overflow }
}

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
    /// This machine's instructions, with the lanes of AVX-512 whether it has them or not, and no
    /// dot products.
    SixteenLanes,
    NoReuse,
    Trap,
    Saturate,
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
            Code::Saturate => SATURATE,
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
            (options.target.variants[0].lanes, options.target.dot) = (16, Dot::Plain);
        }
        options
    }
}

#[derive(Debug)]
pub struct Native {
    pub code: Code,
    pub hints: Hints,
}

impl Subject for Native {
    fn hints(&self) -> Hints {
        self.hints
    }

    /// Each set runs on one, two and three threads.
    fn compare(&self, source: &str, sets: &[Vec<Tensor>]) -> Result<Vec<Outcome>, Finding> {
        let mut program = compile(source);
        let overflow = for_program(self.code.overflow(), &program);
        self.hints.apply(&mut program, &sets[0]);
        let build = Build { flows: &program.flows, overflow, options: &self.code.options() };
        let loaded =
            build.compile(Artifact::Library(None)).and_then(|library| Loaded::new(&library));
        let executor = loaded.as_ref().map(|loaded| loaded.executor(&program, "mnc").unwrap());
        let compare = |(set, values): (usize, &Vec<Tensor>)| {
            let inputs = Inputs::of(values.iter().cloned().map(Some).collect());
            let run = |threads| match &executor {
                Ok(executor) => mnc_host::execute(&program.plan, executor, &inputs, threads),
                Err(failure) => Err((*failure).clone()),
            };
            let outcome = run(1);
            if outcome != run(2) || outcome != run(3) {
                return Err(Finding { set, fault: "the threads change the outcome".into() });
            }
            // With ops left as written, the first overflow and its exact value are the same too.
            if let Err(trap @ Failure::Refused(reason)) = &outcome
                && reason.contains("overflow trap")
            {
                let options = mnc_oracle::Options { overflow, reuse_buffers: true };
                let interpreter = mnc_oracle::Interpreter { flows: &program.flows, options };
                let expected = mnc_host::execute(&program.plan, &interpreter, &inputs, 1).err();
                if expected.as_ref() != Some(trap) {
                    return Err(Finding { set, fault: format!("{trap}\nis not {expected:?}") });
                }
            }
            let verifier = Verifier { program: &program, overflow, subject: "native code" };
            match verifier.check(&inputs, outcome) {
                Err(Failure::Unsupported(fault)) => Err(Finding { set, fault }),
                verified => Outcome::of(verified, set),
            }
        };
        sets.iter().enumerate().map(compare).collect()
    }
}

/// Gives how many of the sets got an answer. The interpreter refuses the others too.
pub fn agree(source: &str, code: Code, hints: Hints, sets: &[Vec<Tensor>]) -> usize {
    let subject = Native { code, hints };
    let outcomes = subject.compare(source, sets).unwrap_or_else(|Finding { set, fault }| {
        let shown =
            |value: &Tensor| format!("{:?} {:.99}", value.shape(), format!("{:?}", value.data()));
        let values = Vec::from_iter(sets[set].iter().map(shown)).join("\n");
        panic!("{fault}\n{subject:?}, on\n{values}\n{source}")
    });
    outcomes.into_iter().filter(|&outcome| outcome == Outcome::Answered).count()
}
