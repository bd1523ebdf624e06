//! Chooses the values of the top-level `return(...)` statements that a run can compute.

use std::rc::Rc;

use super::audit::{check_loops, refusal};
use super::inline::inline;
use super::scales::Scales;
use super::{Expansion, Value};
use crate::diagnostic::{Problem, Report, Severity};
use crate::limits::{MAX_EXPANSION_STEPS, MAX_VALUES};
use crate::routine::Module;
use crate::source::Sources;
use crate::vocabulary::Operation;
use crate::wiring::{Supply, Wiring};

/// The top level, cut down to the values that are printed.
pub struct Prints<'m> {
    /// It holds only the parameters that it needs.
    pub expansion: Expansion<'m>,
    /// For each of its returns, the position among those of the top level. They ascend.
    pub positions: Vec<usize>,
}

/// Why a value cannot be computed.
#[derive(Clone)]
enum Obstacle {
    /// `--flow` leaves out the flow that returns it, which is no fault of the program.
    Skipped,
    Fault(Rc<str>),
}

/// Warns of each print that cannot be computed, and gives `None` if no value is left to print.
/// Under `--flow`, `whole` is the wiring that a whole run would have.
pub fn expand_prints<'m>(
    module: &'m Module,
    wiring: &Wiring<'m>,
    whole: Option<&Wiring<'m>>,
    source: &Sources,
    report: &mut Report,
) -> Option<Prints<'m>> {
    let routine = &module.top_level.routine;
    if routine.returns.is_empty() {
        return None;
    }
    let mut warn = |position: usize, reason: String| {
        report.add(routine.returns[position].0.span, Problem::Unprinted { reason });
    };
    let mut steps_left = MAX_EXPANSION_STEPS;
    let Some(mut expansion) = inline(module, routine, &[], &mut steps_left) else {
        let reason = format!("the top level expands past the limit of {MAX_EXPANSION_STEPS} steps");
        (0..routine.returns.len()).for_each(|position| warn(position, reason.clone()));
        return None;
    };
    expansion.drop_dead_values(0);

    let obstacles = obstacles(module, &expansion, wiring, whole, source);
    let mut positions = Vec::new();
    for (position, &value) in expansion.returns.iter().enumerate() {
        match &obstacles[value] {
            Some(Obstacle::Fault(reason)) => warn(position, reason.to_string()),
            Some(Obstacle::Skipped) => {}
            None => positions.push(position),
        }
    }
    expansion.returns.retain(|&value| obstacles[value].is_none());
    expansion.drop_dead_values(0);
    if expansion.values.len() > MAX_VALUES {
        let reason = format!("together, the prints pass the limit of {MAX_VALUES} values");
        positions.drain(..).for_each(|position| warn(position, reason.clone()));
    }
    check_loops(&expansion, report);
    (!positions.is_empty()).then_some(Prints { expansion, positions })
}

/// One for each value. A value inherits the first obstacle of its operands.
fn obstacles(
    module: &Module,
    expansion: &Expansion,
    wiring: &Wiring,
    whole: Option<&Wiring>,
    source: &Sources,
) -> Vec<Option<Obstacle>> {
    let fault = |reason: String| Some(Obstacle::Fault(reason.into()));
    let mut scales = Scales::new(module, source, Vec::new());
    let mut obstacles: Vec<Option<Obstacle>> = Vec::new();
    for value in &expansion.values {
        let problem = scales.next(value).filter(|it| it.severity() == Severity::Error);
        obstacles.push(match value {
            Value::Parameter(position) => {
                let name = &module.top_level.routine.parameters[*position].text;
                match wiring.supply(name, None) {
                    _ if wiring.skips(name, whole) => Some(Obstacle::Skipped),
                    Supply::Undeclared => fault(format!("only a helper returns '{name}'")),
                    _ => None,
                }
            }
            Value::Apply(applied) => {
                let problem = problem.or_else(|| refusal(applied.operation));
                let inherited = applied.operands.iter().find_map(|&value| obstacles[value].clone());
                inherited.or_else(|| match (problem, applied.operation) {
                    (Some(problem), _) => fault(problem.to_string()),
                    (None, Operation::Listed(_)) => {
                        fault(format!("'{}' gives no tensor here", source.quote(applied.site.span)))
                    }
                    (None, Operation::Executable(_)) => None,
                })
            }
            Value::Input(..) | Value::Literal(..) => None,
        });
    }
    obstacles
}
