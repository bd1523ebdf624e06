//! Turns a `calc::ml::` definition into a routine.

use mnc_learn::{Algorithm, Fit, Fitting};
use mnc_ops::{Key, Op, OpKind};

use super::objects::last_field;
use super::{Checker, repeated};
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Instruction, Operand, Route, Routine, Site};
use crate::syntax::{Body, Definition, Field, Span, Value, Word, number};
use crate::vocabulary::{MODEL_FIT, Operation};

/// Whether the definition becomes several flows.
pub fn expands(definition: &Definition) -> bool {
    matches!(&definition.body, Body::Model { algorithm, .. }
        if Algorithm::named(&algorithm.text).is_some_and(Algorithm::expands))
}

impl Checker<'_> {
    pub(super) fn model(
        &mut self,
        mut routine: Routine,
        word: &Word,
        fields: &[Field],
        returns: &[Word],
        route: Option<&Route>,
    ) -> Routine {
        routine.is_model = true;
        let Some(algorithm) = Algorithm::named(&word.text) else { return routine };
        let (inputs, found) = (algorithm.inputs(), routine.parameters.len());
        if inputs.len() != found {
            let (names, inputs) = (inputs.join(", "), Counted(inputs.len(), "input"));
            let problem =
                Problem::ModelInputs { algorithm: algorithm.name(), inputs, found, names };
            self.report.add(routine.name.span, problem);
        }
        for name in repeated(returns) {
            self.report.add(name.span, Problem::RepeatedResult { name: name.text.clone() });
        }
        let Some(configurations) = self.configurations(algorithm, word.span, fields) else {
            return routine;
        };
        if let Some(route) = route {
            self.model_route(algorithm, route, configurations.len());
        }
        let each = returns.len() / configurations.len();
        if each * configurations.len() != returns.len() || each > algorithm.results().len() {
            let problem = Problem::ModelReturns {
                found: Counted(returns.len(), "return"),
                configurations: Counted(configurations.len(), "configuration"),
                names: algorithm.results().join(", "),
            };
            self.report.add(returns[0].span, problem);
            return routine;
        }

        // Surplus parameters have drawn an error, and each return would copy them all.
        let parameters = routine.parameters.iter().take(inputs.len()).enumerate();
        let inputs: Vec<_> =
            parameters.map(|(local, name)| Operand { local, span: name.span }).collect();
        for (settings, names) in configurations.iter().zip(returns.chunks(each.max(1))) {
            // An opaque op stands for a fit that expands, which is enough to wire it.
            let op = algorithm.op(settings);
            let operation = op.map_or(Operation::Listed(MODEL_FIT), Operation::Executable);
            let model = give(&mut routine, &names[0], word.span, operation, inputs.clone());
            for (position, name) in names[1..].iter().enumerate() {
                let operation = op.map_or(operation, |pca| reader(pca, position));
                let operands = [model].into_iter().chain(inputs.iter().copied()).collect();
                give(&mut routine, name, word.span, operation, operands);
            }
        }
        routine.fit = algorithm.expands().then_some(Fit { algorithm, configurations });
        routine
    }

    fn model_route(&mut self, algorithm: Algorithm, route: &Route, configurations: usize) {
        if !algorithm.expands() {
            self.report.add(route.span, Problem::RoutedFit { algorithm: algorithm.name() });
        } else if let Some(second) = route.aliases.get(1).filter(|_| configurations == 1) {
            self.report.add(second.span, Problem::SeveralDevices);
        }
    }

    /// The op that `{algorithm: ...} ml_fit` stands for, if the object names one.
    pub(super) fn bare_fit(&mut self, fields: &[Field], span: Span) -> Option<Op> {
        let algorithm = match &last_field(fields, "algorithm")?.value.value {
            Value::Name(name) | Value::String(name) => Algorithm::named(name),
            Value::Integer(id) => Algorithm::with_id(number::truncated(id)),
            _ => None,
        };
        let algorithm = algorithm.filter(|algorithm| !algorithm.expands())?;
        let keys: Vec<_> =
            fields.iter().filter(|field| field.key.text != "algorithm").cloned().collect();
        match &self.configurations(algorithm, span, &keys)?[..] {
            [settings] => algorithm.op(settings),
            _ => None,
        }
    }
}

/// The op that gives one of the results that follow a `pca` model.
fn reader(pca: Op, position: usize) -> Operation {
    Operation::Executable(match position.checked_sub(1) {
        None => OpKind::MlPredict.into(),
        Some(part) => Op::from(OpKind::PcaPart)
            .with(Key::Components, pca.get(Key::Components))
            .with(Key::Index, part as i64),
    })
}

/// Makes the op's result a return of the routine.
fn give(
    routine: &mut Routine,
    name: &Word,
    span: Span,
    operation: Operation,
    operands: Vec<Operand>,
) -> Operand {
    let result = routine.new_locals(1).start;
    let site = Site { span, binding: name.text.as_str().into(), is_bound: true, clock: None };
    routine.instructions.push(Instruction::Apply { result, operation, operands, site });
    routine.returns.push((name.clone(), result));
    Operand { local: result, span: name.span }
}
