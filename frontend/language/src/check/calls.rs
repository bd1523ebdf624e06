//! The call graph: which flows are helpers, and whether each recursion ends.

use super::Checker;
use crate::cycle;
use crate::diagnostic::{Counted, Problem};
use crate::limits::MAX_COUNT;
use crate::routine::{Instruction, Routine};
use crate::syntax::{Decorator, Definition, Span, Spanned, Value, number};

impl Checker<'_> {
    pub(super) fn call_graph(&mut self, routines: &mut [Routine]) {
        let definitions = Vec::from_iter(routines.iter().flat_map(|routine| routine.definition));
        let mut edges = Vec::new();
        for (position, routine) in routines.iter_mut().enumerate() {
            let is_own =
                |&&(callee, _): &&(usize, Span)| definitions[callee] == definitions[position];
            let (own, others): (Vec<_>, Vec<_>) = routine.calls.iter().partition(is_own);
            let definition = self.definitions[definitions[position]];
            if let Some(&(_, span)) = own.first() {
                self.recursion(definition, position, routine, span);
            } else if let Some(unroll) = unroll(definition) {
                let name = routine.name.text.clone();
                self.report.add(unroll.name.span, Problem::NothingToUnroll { name });
            }
            edges.push(others);
        }
        for &(callee, _) in edges.iter().flatten() {
            if definitions[callee] < self.own {
                routines[definitions[callee]].is_helper = true;
            }
        }
        if let Some(path) = cycle::find(&edges) {
            let cycle =
                cycle::describe(path.iter().map(|&(flow, _)| routines[flow].name.text.as_str()));
            self.report.add(path[0].1, Problem::MutualRecursion { cycle });
        }
    }

    /// The count of a `repeat` or an `@unroll`, or 1 after an error.
    pub(super) fn count(
        &mut self,
        written: Option<i64>,
        span: Span,
        construct: &'static str,
    ) -> u32 {
        let count = written.and_then(|count| u32::try_from(count).ok());
        count.filter(|count| (1..=MAX_COUNT).contains(count)).unwrap_or_else(|| {
            self.report.add(span, Problem::CountOutOfRange { construct });
            1
        })
    }

    fn recursion(
        &mut self,
        definition: &Definition,
        position: usize,
        routine: &mut Routine,
        call: Span,
    ) {
        let name = routine.name.text.clone();
        let Some(unroll) = unroll(definition) else {
            return self.report.add(call, Problem::UnboundedRecursion { name });
        };
        routine.depth = match unroll.arguments.values().first() {
            Some(Spanned { value: Value::Integer(digits), span }) => {
                self.count(Some(number::truncated(digits)), *span, "@unroll")
            }
            _ => self.count(None, unroll.name.span, "@unroll"),
        };
        let (returns, parameters) = (definition.returns.len(), definition.parameters.len());
        if returns > parameters {
            let (returns, parameters) =
                (Counted(returns, "return"), Counted(parameters, "parameter"));
            return self.report.add(call, Problem::RecursionReturns { name, returns, parameters });
        }
        self.pass_through(position, routine);
    }

    fn pass_through(&mut self, position: usize, routine: &Routine) {
        // For each result of a self-call, its position, if the argument there is that parameter.
        let mut unchanged = vec![None; routine.locals];
        for instruction in &routine.instructions {
            if let Instruction::Call { results, callee, arguments, .. } = instruction
                && *callee == position
            {
                for (port, (result, &argument)) in results.clone().zip(arguments).enumerate() {
                    unchanged[result] =
                        (argument == port || unchanged[argument] == Some(port)).then_some(port);
                }
            }
        }
        for (port, (name, local)) in routine.returns.iter().enumerate() {
            let passed = unchanged[*local].filter(|&passed| passed == port).unwrap_or(*local);
            if let Some(parameter) = routine.parameters.get(passed) {
                let problem = Problem::PassThrough {
                    name: name.text.clone(),
                    parameter: parameter.text.clone(),
                };
                self.report.add(name.span, problem);
            }
        }
    }
}

fn unroll(definition: &Definition) -> Option<&Decorator> {
    definition.decorators.iter().find(|decorator| decorator.name.text == "unroll")
}
