//! `scan`: a call of a flow between the ops that open and close a loop.

use std::sync::Arc;

use mnc_graph::Tensor;
use mnc_ops::{Holds, Key, Op, OpKind};

use super::Evaluation;
use crate::check::keys::Object;
use crate::check::model::expands;
use crate::check::objects::last_field;
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Instruction, Local, Operand, Site};
use crate::syntax::{Field, Literal, Span, Value};
use crate::vocabulary::{Operation, SCAN, SCAN_KEYS};

/// How a scan divides the parameters and returns of its flow.
#[derive(Clone, Copy)]
struct Ports {
    carry: usize,
    sliced: usize,
    fixed: usize,
    returns: usize,
    steps: Option<i64>,
}

impl Evaluation<'_, '_, '_> {
    pub(super) fn scan(&mut self, span: Span, is_last: bool) {
        let Some((callee, ports)) = self.scanned_flow(span) else { return self.guess(span) };
        if ports.returns > 1 && !(is_last && self.targets.len() <= ports.returns) {
            self.resolver.report(span, Problem::OpResults { name: SCAN, results: ports.returns });
            return self.guess(span);
        }
        let operands = self.pop(ports.carry + ports.sliced + ports.fixed, SCAN, span);
        let results = self.emit_loop(callee, ports, &operands, span);
        match results[..] {
            [local] => self.stack.push(Operand { local, span: super::covering(&operands, span) }),
            _ => self.results = Some(results),
        }
    }

    /// The routine of one step. `None` after an error, or if no call has given a key its value.
    fn scanned_flow(&mut self, span: Span) -> Option<(usize, Ports)> {
        let written = self.object.take().map_or(&[][..], |(fields, _)| fields);
        let object = self.resolver.object(written);
        let checker = &mut *self.resolver.checker;
        let Some(Field { value: word, .. }) = last_field(&object.fields, "flow") else {
            if last_field(&object.unknown, "flow").is_none() {
                checker
                    .report
                    .add(span, Problem::MissingKey { key: "flow".into(), taker: SCAN.into() });
            }
            return None;
        };
        let name =
            if let Value::Name(name) | Value::String(name) = &word.value { name } else { "" };
        let names = &checker.names[checker.source.file(word.span)];
        let Some(flow) = names.flow(name).filter(|&flow| !expands(checker.definitions[flow]))
        else {
            let known = names.flows.keys().chain(names.helpers.keys()).copied();
            let nearest = checker.report.suggest(name, known);
            checker.report.add(word.span, Problem::ScanNeedsFlow { nearest });
            return None;
        };

        // The flow's own keys stand beside those of the scan.
        let definition = checker.definitions[flow];
        let own = Vec::from_iter(definition.keys.iter().map(|key| key.name.text.as_str()));
        checker.only_keys(object.all(), SCAN, &[&SCAN_KEYS, &own[..]].concat());
        let passed = |fields: &[Field]| {
            let is_own = |field: &&Field| {
                own.contains(&&*field.key.text) && !SCAN_KEYS.contains(&&*field.key.text)
            };
            fields.iter().filter(is_own).cloned().collect()
        };
        let (fields, unknown) = (passed(&object.fields), passed(&object.unknown));
        let callee =
            checker.instantiate(flow, &Object { fields, unknown, ..Object::default() }, span);
        self.resolver.routine.calls.push((callee, span));
        if object.unknown.iter().any(|field| SCAN_KEYS.contains(&&*field.key.text)) {
            return None;
        }

        let mut count = |key: &'static str| {
            let Some(field) = last_field(&object.fields, key) else { return Some(None) };
            let count = self.resolver.checker.number(Holds::Whole, field)?;
            if count < 0 {
                self.resolver.report(field.value.span, Problem::NegativeCount { key, count });
            }
            (count >= 0).then_some(Some(count))
        };
        let (carry, fixed, steps) =
            (count("carry")?.unwrap_or(1), count("fixed")?.unwrap_or(0), count("steps")?);
        let (carry, fixed, name) = (carry as usize, fixed as usize, name.to_owned());
        let (parameters, returns) = (definition.parameters.len(), definition.returns.len());
        let problem = match parameters.checked_sub(carry + fixed) {
            None => Problem::ScanParameters {
                name,
                parameters: Counted(parameters, "parameter"),
                carry,
                fixed,
            },
            Some(_) if returns < carry.max(1) => Problem::ScanReturns {
                name,
                returns: Counted(returns, "value"),
                least: carry.max(1),
            },
            Some(0) if steps.is_none() => Problem::ScanWithoutSteps { name },
            Some(sliced) => return Some((callee, Ports { carry, sliced, fixed, returns, steps })),
        };
        self.resolver.report(span, problem);
        None
    }

    fn emit_loop(
        &mut self,
        callee: usize,
        ports: Ports,
        operands: &[Operand],
        span: Span,
    ) -> Vec<Local> {
        let (starts, rest) = operands.split_at(ports.carry);
        let (series, fixed) = rest.split_at(ports.sliced);
        let head = match ports.steps {
            Some(steps) => {
                // The key counts the steps, so any operand will do.
                self.literal(&Literal::Whole(Arc::new(Tensor::scalar(0))), span);
                let unread = self.pop(1, SCAN, span);
                self.part(Op::from(OpKind::Scan).with(Key::Steps, steps), &unread, span)
            }
            None => self.part(OpKind::Scan.into(), &series[..1], span),
        };
        // A message about a state or a slice quotes the operand that it comes from.
        let mut inside = |op: Op, operand: Operand| Operand {
            span: operand.span,
            ..self.part(op, &[head, operand], span)
        };
        let state = |position| Op::from(OpKind::ScanState).with(Key::Output, position);
        let states =
            Vec::from_iter(starts.iter().zip(0..).map(|(&start, at)| inside(state(at), start)));
        let slices =
            Vec::from_iter(series.iter().map(|&all| inside(OpKind::ScanSlice.into(), all)));

        let arguments = states.iter().chain(&slices).chain(fixed).map(|it| it.local).collect();
        let results = self.resolver.routine.new_locals(ports.returns);
        self.emit(Instruction::Call { results: results.clone(), callee, arguments, span });
        let checker = &self.resolver.checker;
        let names = &checker.definitions[checker.definition_of(callee)].returns;
        let given = Vec::from_iter(
            results.zip(names).map(|(local, name)| Operand { local, span: name.span }),
        );

        let mut token = head;
        for (&state, &next) in states.iter().zip(&given) {
            token = self.part(OpKind::ScanNext.into(), &[token, state, next], span);
        }
        let lasts = states.iter().map(|&state| (OpKind::ScanLast, state));
        let stacks = given[ports.carry..].iter().map(|&value| (OpKind::ScanStack, value));
        let mut locals = Vec::new();
        for (position, (kind, value)) in lasts.chain(stacks).enumerate() {
            let (result, mut site) = (self.resolver.new_local(), self.site(span));
            if let Some(target) = self.targets.get(position).filter(|_| ports.returns > 1) {
                site = Site { binding: target.text.as_str().into(), is_bound: true, ..site };
            }
            let operation = Operation::Executable(kind.into());
            self.emit(Instruction::Apply { result, operation, operands: vec![token, value], site });
            locals.push(result);
        }
        locals
    }

    fn part(&mut self, op: Op, operands: &[Operand], span: Span) -> Operand {
        let (result, site) = (self.resolver.new_local(), self.site(span));
        let (operation, operands) = (Operation::Executable(op), operands.to_vec());
        self.emit(Instruction::Apply { result, operation, operands, site });
        Operand { local: result, span }
    }
}
