//! The checks that apply only to live values, since dropped code cannot fail.

use std::collections::HashSet;

use mnc_graph::{Decimals, loops};

use super::scales::Scales;
use super::{Applied, Expansion, Value};
use crate::diagnostic::{Problem, Report};
use crate::vocabulary::{MODEL_FIT, Operation, Status};

/// Gives the decimal places of each value.
pub fn audit(expansion: &Expansion, mut scales: Scales, report: &mut Report) -> Vec<Decimals> {
    // Every copy of an op has the same problems, and there may be a great many copies.
    let mut reported = HashSet::new();
    for value in &expansion.values {
        let fault = scales.next(value);
        let Value::Apply(applied) = value else { continue };
        let Applied { operation, site, trail, .. } = **applied;
        let stranded = (applied.route.is_some()
            && !operation.runs_on_workers()
            && operation.name() != MODEL_FIT.name)
            .then(|| Problem::NoWorkerOp { name: operation.name() });
        for problem in [fault, refusal(operation), stranded].into_iter().flatten() {
            if reported.insert((site.span.start, std::mem::discriminant(&problem))) {
                report.add_within(trail, site.span, problem);
            }
        }
    }
    check_loops(expansion, report);
    scales.finish()
}

/// Whether each step of every `scan` has the same shapes.
pub fn check_loops(expansion: &Expansion, report: &mut Report) {
    let nodes = Vec::from_iter(expansion.values.iter().map(|value| match value {
        Value::Apply(applied) => (applied.operation.kind(), &applied.operands[..]),
        _ => (None, &[][..]),
    }));
    if let Err((value, fault)) = loops::order(&nodes, expansion.returns.iter().copied())
        && let Value::Apply(applied) = &expansion.values[value]
    {
        let problem = Problem::MisplacedInScan { name: applied.operation.name(), fault };
        report.add_within(applied.trail, applied.site.span, problem);
    }
}

/// What the language has against computing the op at all.
pub fn refusal(operation: &Operation) -> Option<Problem> {
    match operation {
        Operation::Executable(_) => None,
        Operation::Listed(op) => match op.name {
            "inverse" => Some(Problem::NeededInverse),
            "ml_fit" => Some(Problem::FitWithoutAlgorithm),
            "synth" => Some(Problem::SynthInFlow),
            name => {
                (op.status == Status::RegistryOnly).then_some(Problem::NeededRegistryOp { name })
            }
        },
    }
}
