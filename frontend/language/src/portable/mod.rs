//! `mnc lint --portable`: each use of something that Maned 0.4.3 lacks.

mod forms;
mod ops;

use crate::diagnostic::{Counted, Problem, Report};
use crate::expand::Expansion;
use crate::limits::{JOB_PORTS, JOB_VALUES};
use crate::routine::Routine;
use crate::syntax::Span;
pub use forms::check_forms;
pub use ops::{check_ops, check_shapes};

fn lacks(report: &mut Report, span: Span, feature: impl Into<String>) {
    report.add(span, Problem::NotPortable { feature: feature.into() });
}

pub fn check_budgets(flows: &[&Routine], expansions: &[Expansion], report: &mut Report) {
    // A model becomes several flows, each within the budget.
    for (flow, expansion) in flows.iter().zip(expansions).filter(|(flow, _)| !flow.is_model) {
        let figures = [
            (Counted(expansion.values.len(), "value"), JOB_VALUES),
            (Counted(flow.parameters.len(), "parameter"), JOB_PORTS),
            (Counted(flow.returns.len(), "return"), JOB_PORTS),
        ];
        for (needed, most) in figures.into_iter().filter(|(needed, most)| needed.0 > *most) {
            let name = flow.name.text.clone();
            report.add(flow.name.span, Problem::PastOneJob { name, needed, most });
        }
    }
}
