//! `mnc build --verify`.

use mnc_codegen::Build;
use mnc_graph::{Failure, Program, Tensor};
use mnc_host::{Executor, Inputs, Results};
use tempfile::TempDir;

use super::build::Emit;
use super::destination::write;
use crate::cross::Emulated;
use crate::verify::{self, Verifier, counted};
use crate::{Loaded, samples};

/// Runs the artifact as its users will, and gives the verdict to print.
pub fn check(
    emit: Emit,
    bytes: &[u8],
    program: &Program,
    build: &Build,
    inputs: &Inputs,
) -> Result<String, Failure> {
    let verifier = |subject| Verifier { program, overflow: build.overflow, subject };
    if emit == Emit::Exe {
        let folder = TempDir::with_prefix("mnc-")
            .map_err(|error| Failure::Usage(format!("no temporary folder: {error}")))?;
        let path = folder.path().join("program");
        write(&path, bytes, true)?;
        return compare(&verifier("the executable"), inputs, |case| {
            verify::run_executable(&path, case)
        });
    }
    if let Some(machine) = &build.options.target.machine {
        let emulated = Emulated::new(bytes, build, machine)?;
        let executor = WithDefaults { program, library: &emulated.executor(program) };
        let subject = &format!("the {} object", machine.triple);
        return compare(&Verifier { program, overflow: build.overflow, subject }, inputs, |case| {
            mnc_host::execute(&program.plan, &executor, case, 1)
        });
    }
    let (subject, loaded) = match emit {
        Emit::Obj => ("the object", Loaded::new(&mnc_codegen::library_from_object(bytes)?)?),
        _ => ("the library", Loaded::new(bytes)?),
    };
    let executor =
        WithDefaults { program, library: &loaded.executor(program, &build.options.prefix)? };
    compare(&verifier(subject), inputs, |case| mnc_host::execute(&program.plan, &executor, case, 0))
}

/// Supplies the inputs that a library's caller would.
pub struct WithDefaults<'a> {
    pub program: &'a Program,
    pub library: &'a dyn Executor,
}

impl Executor for WithDefaults<'_> {
    fn run(
        &self,
        step: usize,
        arguments: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure> {
        if self.program.flows[step].is_internal {
            return mnc_oracle::evaluate(
                &self.program.flows[step],
                arguments,
                mnc_oracle::Options::default(),
            );
        }
        self.library.run(step, arguments, threads)
    }
}

pub fn compare(
    verifier: &Verifier,
    given: &Inputs,
    run: impl Fn(&Inputs) -> Result<Results, Failure>,
) -> Result<String, Failure> {
    let plan = &verifier.program.plan;
    let (mut answered, mut refusals) = (0, Vec::new());
    // Refusing what the user gave is news even if the samples pass.
    if let Some(own) = samples::own(plan, given) {
        verifier.check(&own, run(&own))?;
        answered += 1;
    }
    // A `?` that another shape fixes fits none of the usual lengths, so those shapes' are tried.
    for free_length in [None]
        .into_iter()
        .chain(samples::known_lengths(verifier.program, given).into_iter().map(Some))
    {
        for sample in samples::drawn(plan, given, free_length) {
            let sample = sample?;
            match verifier.check(&sample, run(&sample)) {
                Ok(_) => answered += 1,
                Err(Failure::Refused(reason)) => refusals.push(reason),
                Err(failure) => return Err(failure),
            }
        }
        if answered > 0 {
            let refused = if refusals.is_empty() {
                String::new()
            } else {
                format!(", and both refuse {} more", refusals.len())
            };
            return Ok(verifier.verdict(&format!(" in {}{refused}", counted(answered, "run"))));
        }
    }
    Err(Failure::Usage(format!(
        "--verify got no answer from any sample; give inputs, or a fuller --shape or a narrower --range. The first refusal: {}",
        refusals.first().map_or("", String::as_str),
    )))
}
