//! Inlines calls, unrolls loops and drops dead values, giving a straight line of values.

mod audit;
mod inline;
mod prints;
mod scales;

use mnc_graph::Decimals;

use self::scales::Scales;
use crate::diagnostic::{Counted, Problem, Report};
use crate::limits::{MAX_EXPANSION_STEPS, MAX_PORTS, MAX_VALUES};
use crate::routine::{Module, Operand, Route, Routine, Site};
use crate::source::Sources;
use crate::syntax::{Span, Word};
use crate::trail::Trail;
use crate::vocabulary::Operation;
use crate::wiring::{Supply, Wiring};
pub use prints::{Prints, expand_prints};

/// An expanded flow. Operands come before their users, and the parameters come first.
pub struct Expansion<'m> {
    pub values: Vec<Value<'m>>,
    pub returns: Vec<usize>,
    /// The value of the probed name, in each call that reaches it.
    pub probed: Vec<usize>,
    /// One for each value, if the flow is among those that run.
    pub decimals: Vec<Decimals>,
}

pub enum Value<'m> {
    Parameter(usize),
    /// An `in::` name that is read directly, and where it first is.
    Input(usize, Span),
    Literal(usize, &'m Site),
    Apply(Box<Applied<'m>>),
}

pub struct Applied<'m> {
    pub operation: &'m Operation,
    pub operands: Vec<usize>,
    pub written: &'m [Operand],
    pub site: &'m Site,
    /// For `random`, how many draws for the same target came before, dead ones included.
    pub draw: usize,
    /// The innermost `@device` that covers it.
    pub route: Option<&'m Route>,
    /// The calls that lead to it, if messages show them.
    pub trail: Trail,
}

/// Expands each flow that is to run, and reports what is wrong with its live values. The list is
/// cut short only with an error.
pub fn expand_all<'m>(
    module: &'m Module,
    wiring: &Wiring<'m>,
    source: &Sources,
    report: &mut Report,
) -> Vec<Expansion<'m>> {
    let mut steps_left = MAX_EXPANSION_STEPS;
    let mut expansions: Vec<Expansion> = Vec::new();
    for (flow, &routine) in wiring.flows.iter().enumerate() {
        let (name, span) = (|| routine.name.text.clone(), routine.name.span);
        if let Some(key) = &routine.required_key {
            report.add(key.span, Problem::KeyWithoutCall { key: key.text.clone(), name: name() });
            break;
        }
        for ports in [
            Counted(routine.parameters.len(), "parameter"),
            Counted(routine.returns.len(), "return"),
        ] {
            // A model becomes several flows, each within the limit.
            if ports.0 > MAX_PORTS && !routine.is_model {
                report.add(span, Problem::TooManyPorts { name: name(), ports });
            }
        }
        let Some(mut expansion) =
            live_values(module, routine, &wiring.declared_inputs(flow), &mut steps_left)
        else {
            report.add(span, Problem::ExpansionTooLong { name: name() });
            break;
        };
        if expansion.values.len() > MAX_VALUES {
            report
                .add(span, Problem::TooManyValues { name: name(), values: expansion.values.len() });
        }
        let decimals = |name: &Word| match wiring.supply(&name.text, Some(flow)) {
            Supply::Return { flow, position } => (expansions.get(flow))
                .map_or(Decimals::Unknown, |earlier| earlier.decimals[earlier.returns[position]]),
            Supply::Declared(input) => scales::of_input(module, input),
            Supply::Undeclared => Decimals::Known(module.scale.places as i32),
        };
        let scales = Scales::new(module, source, routine.parameters.iter().map(decimals).collect());
        expansion.decimals = audit::audit(&expansion, scales, report);
        expansions.push(expansion);
    }
    expansions
}

pub fn expand_initializer<'m>(module: &'m Module, routine: &'m Routine) -> Expansion<'m> {
    let mut unlimited = usize::MAX;
    live_values(module, routine, &[], &mut unlimited).expect("it has no calls or loops")
}

fn live_values<'m>(
    module: &'m Module,
    routine: &'m Routine,
    wired_inputs: &[Option<usize>],
    steps_left: &mut usize,
) -> Option<Expansion<'m>> {
    let mut expansion = inline::inline(module, routine, wired_inputs, steps_left)?;
    expansion.drop_dead_values(routine.parameters.len());
    Some(expansion)
}

impl Expansion<'_> {
    /// The positions of the routine's parameters that it holds.
    pub fn parameters(&self) -> impl Iterator<Item = usize> {
        self.values.iter().map_while(|value| match value {
            Value::Parameter(position) => Some(*position),
            _ => None,
        })
    }

    /// The `in::` names that it reads directly, by first use.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.values.iter().filter_map(|value| match value {
            Value::Input(input, _) => Some(*input),
            _ => None,
        })
    }

    /// The first `kept` values stay even if nothing needs them.
    fn drop_dead_values(&mut self, kept: usize) {
        let mut is_live = vec![false; self.values.len()];
        is_live[..kept].fill(true);
        self.returns.iter().chain(&self.probed).for_each(|&value| is_live[value] = true);
        for (position, value) in self.values.iter().enumerate().rev() {
            if let (true, Value::Apply(applied)) = (is_live[position], value) {
                applied.operands.iter().for_each(|&operand| is_live[operand] = true);
            }
        }
        let count_before = |count: &mut usize, &is_live: &bool| {
            Some(std::mem::replace(count, *count + usize::from(is_live)))
        };
        let renumbered: Vec<usize> = is_live.iter().scan(0, count_before).collect();
        let mut verdicts = is_live.into_iter();
        self.values.retain(|_| verdicts.next() == Some(true));
        let operands = self.values.iter_mut().flat_map(|value| match value {
            Value::Apply(applied) => applied.operands.as_mut_slice(),
            _ => &mut [],
        });
        operands
            .chain(&mut self.returns)
            .chain(&mut self.probed)
            .for_each(|value| *value = renumbered[*value]);
    }
}
