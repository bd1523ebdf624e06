//! Compares an artifact with the interpreter, on the program's own inputs and on samples.

use std::iter;

use mnc_graph::{Counted, Failure, Program, Tensor};
use mnc_host::{Executor, Inputs, Results};

use super::Verifier;
use super::samples::{self, Free};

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
    let known = samples::known_lengths(verifier.program, given).into_iter().map(Free::all);
    // One that needs a least length, as a window does, takes a search.
    let searched = iter::once_with(|| samples::search(plan, given, |it| run(it).is_ok())).flatten();
    for free in [None].into_iter().chain(known.chain(searched).map(Some)) {
        for sample in samples::drawn(plan, given, free) {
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
            return Ok(verifier.verdict(&format!(" in {}{refused}", Counted(answered, "run"))));
        }
    }
    Err(Failure::Usage(format!(
        "--verify got no answer from any sample; give inputs, or a fuller --shape or a narrower --range. The first refusal: {}",
        refusals.first().map_or("", String::as_str),
    )))
}
