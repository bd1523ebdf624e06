//! The terms that pop operands: ops and calls.

use mnc_ops::{Domain, Key, OpKind};

use super::{Evaluation, covering};
use crate::check::keys::Object;
use crate::check::model::expands;
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Instruction, Operand, Site};
use crate::syntax::{Field, Span};
use crate::vocabulary::{Operation, Status};

impl Evaluation<'_, '_, '_> {
    /// An op that is written by its name, and may have several results.
    pub(super) fn op(&mut self, operation: Operation, name: &str, span: Span, is_last: bool) {
        self.named_op(operation, name, span);
        let Some(kind) = operation.kind().filter(|kind| kind.results() > 1) else { return };
        // An op whose `part` picks one result is like any other, unless several targets follow.
        if !kind.keys().any(|key| key == Key::Part) || (is_last && self.targets.len() > 1) {
            self.bind_results(kind, span, is_last);
        }
    }

    /// Takes the waiting object, unless it holds a key that no call has given a value.
    fn object_for(&mut self, operation: Operation) -> Option<Object> {
        let object = self.resolver.object(self.object.take()?.0);
        let is_known = object.unknown.is_empty();
        if let Some(keys) = operation.keys() {
            let fixed = operation.kind().map_or(&[][..], OpKind::fixed_keys);
            let is_fixed =
                |field: &&Field| fixed.iter().any(|(key, _)| key.name() == field.key.text);
            let unconfigured = object.all().skip(if is_known { object.fields.len() } else { 0 });
            self.resolver.checker.only_keys(
                unconfigured.filter(|it| !is_fixed(it)),
                operation.name(),
                &keys,
            );
        }
        is_known.then_some(object)
    }

    pub(super) fn named_op(&mut self, mut operation: Operation, name: &str, span: Span) {
        let object = self.object_for(operation);
        if let Some(Object { fields, .. }) = &object
            && operation.name() == "ml_fit"
            && let Some(op) = self.resolver.checker.bare_fit(fields, span)
        {
            let mut operands = self.pop(operation.arity(), name, span);
            let (result, site) = (self.push_new(covering(&operands, span)), self.site(span));
            operands.truncate(op.kind.arity());
            let operation = Operation::Executable(op);
            return self.emit(Instruction::Apply { result, operation, operands, site });
        }
        if let Some(Object { fields, .. }) = &object {
            match self.resolver.checker.configure(operation, fields) {
                Ok(configured) => operation = configured,
                Err(problem) if self.resolver.in_flow() && !self.targets.is_empty() => {
                    self.resolver.report(span, problem);
                }
                Err(_) => {
                    let operands = self.pop(operation.arity(), name, span);
                    self.push_no_tensor(covering(&operands, span));
                    return;
                }
            }
        }
        if let Operation::Listed(op) = operation
            && op.status == Status::RegistryOnly
        {
            self.resolver.report(span, Problem::RegistryOp { name: op.name });
        }
        self.apply(operation, name, span);
    }

    pub(super) fn apply(&mut self, operation: Operation, name: &str, span: Span) {
        let operands = self.pop(operation.arity(), name, span);
        for (position, operand) in operands.iter().enumerate() {
            let kind = operation.kind().filter(|_| self.decimals.contains(&operand.local));
            if let Some(problem) = kind.and_then(|kind| misread_decimal(kind, position)) {
                self.resolver.report(operand.span, problem);
            }
        }
        let (result, site) = (self.push_new(covering(&operands, span)), self.site(span));
        self.emit(Instruction::Apply { result, operation, operands, site });
    }

    /// Applies the op that was just applied once more for each further target.
    fn bind_results(&mut self, kind: OpKind, span: Span, is_last: bool) {
        if !is_last || self.targets.len() > kind.results() {
            self.is_unsure = true;
            let (name, results) = (kind.name(), kind.results());
            return self.resolver.report(span, Problem::OpResults { name, results });
        }
        let instructions = &mut self.resolver.routine.instructions;
        let is_first = |last: &mut Instruction| {
            matches!(last, Instruction::Apply { operation: Operation::Executable(_), .. })
                && self.targets.len() > 1
        };
        let Some(Instruction::Apply { operation: Operation::Executable(op), operands, .. }) =
            instructions.pop_if(is_first)
        else {
            return;
        };
        if op.given(Key::Part).is_some() {
            self.resolver.report(span, Problem::PartWithTargets { name: kind.name() });
        }
        self.stack.pop();
        let results = self.resolver.routine.new_locals(self.targets.len());
        for ((result, target), output) in results.clone().zip(self.targets).zip(0..) {
            let operation =
                Operation::Executable(if output == 0 { op } else { op.with(Key::Output, output) });
            let site =
                Site { binding: target.text.as_str().into(), is_bound: true, ..self.site(span) };
            self.emit(Instruction::Apply { result, operation, operands: operands.clone(), site });
        }
        self.results = Some(results.collect());
    }

    pub(super) fn call(&mut self, flow: usize, name: &str, span: Span, is_last: bool) {
        let definition = self.resolver.checker.definitions[flow];
        if expands(definition) {
            self.resolver.report(span, Problem::CalledFit { name: name.to_owned() });
            return self.guess(span);
        }
        let is_like_op = self.resolver.checker.is_like_op(flow);
        let mut object = Object::default();
        match self.object.take() {
            Some((fields, _)) if is_like_op => {
                self.resolver.refuse_values_as_words(fields);
                object = self.resolver.object(fields);
            }
            Some((_, object)) => {
                self.resolver.report(object, Problem::CallWithObject { name: name.to_owned() });
            }
            None => {}
        }
        let callee = self.resolver.checker.instantiate(flow, &object, span);
        self.resolver.routine.calls.push((callee, span));
        let (parameters, returns) = (definition.parameters.len(), definition.returns.len());
        let fewest = if is_like_op { returns.min(1) } else { returns };
        if returns != 1 && !(is_last && (fewest..=returns).contains(&self.targets.len())) {
            if !self.resolver.in_flow() && self.targets.is_empty() {
                self.is_unsure = true;
                self.push_no_tensor(span);
                return;
            }
            let returns = Counted(returns, "value");
            self.resolver.report(span, Problem::CallReturns { name: name.to_owned(), returns });
            return self.guess(span);
        }
        if !self.holds(parameters, name, span) {
            return self.guess(span);
        }
        let operands = self.pop(parameters, name, span);
        let results = self.resolver.routine.new_locals(returns);
        if returns == 1 {
            self.stack.push(Operand { local: results.start, span: covering(&operands, span) });
        } else {
            self.results = Some(results.clone().collect());
        }
        let arguments = operands.iter().map(|operand| operand.local).collect();
        self.emit(Instruction::Call { results, callee, arguments, span });
    }
}

/// These ops would take a decimal for its stored integer, which nobody means.
fn misread_decimal(kind: OpKind, position: usize) -> Option<Problem> {
    let op = kind.name();
    if position < kind.size_operands() {
        return Some(Problem::DecimalCount { op, role: "a dimension" });
    }
    let is_shift = [OpKind::Shl, OpKind::Shr, OpKind::Mulshift].contains(&kind);
    match kind.domain().filter(|&(checked, _)| checked == position) {
        Some((_, Domain::Index)) => return Some(Problem::DecimalCount { op, role: "an index" }),
        Some(_) if is_shift => return Some(Problem::DecimalCount { op, role: "a number of bits" }),
        _ => {}
    }
    let rescaling = [(OpKind::Mul, "qmul"), (OpKind::ScalarMul, "qmul"), (OpKind::Div, "qdiv")];
    let (_, instead) = rescaling.into_iter().find(|&(plain, _)| plain == kind)?;
    Some(Problem::DecimalFactor { op, instead })
}
