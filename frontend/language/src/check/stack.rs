//! Runs a statement's terms over a stack of locals, which turns postfix into instructions.

use std::collections::HashSet;
use std::sync::Arc;

use mnc_ops::{Key, OpKind};

use super::flow::Resolver;
use super::model::expands;
use super::objects::latest;
use super::{Checker, repeated};
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Instruction, Local, Operand, Routine, Site};
use crate::syntax::{Field, Literal, Span, Term, TermKind, Word};
use crate::vocabulary::{COMBINATORS, NO_TENSOR, Operation, Shuffle, Status, is_reserved};

/// One statement on its way through its terms.
struct Evaluation<'r, 'a, 'c> {
    resolver: &'r mut Resolver<'a, 'c>,
    targets: &'r [Word],
    binding: Arc<str>,
    stack: Vec<Operand>,
    /// The object that waits for the next named op.
    object: Option<(&'a [Field], Span)>,
    /// A value for each target, from a final call or op that has several.
    results: Option<Vec<Local>>,
    /// The locals that hold a decimal literal of this statement.
    decimals: HashSet<Local>,
    allows_strings: bool,
    /// After a term that was refused, the depth of the stack is a guess and draws no error.
    is_unsure: bool,
    first_instruction: usize,
}

impl<'a, 'c> Resolver<'a, 'c> {
    /// Gives a value for each target.
    pub(super) fn evaluate(&mut self, terms: &'a [Term], targets: &[Word]) -> Vec<Local> {
        let mut evaluation = Evaluation::new(self, targets);
        evaluation.terms(terms);
        evaluation.finish()
    }

    /// Gives the value that a top-level `return(...)` prints. `span` covers the terms.
    pub(super) fn evaluate_print(&mut self, terms: &'a [Term], span: Span) -> Local {
        let mut evaluation = Evaluation::new(self, &[]);
        evaluation.terms(terms);
        evaluation.drop_object();
        let top = evaluation.stack.pop();
        evaluation.discard_rest();
        match top {
            Some(top) if evaluation.results.is_none() => top.local,
            _ => evaluation.push_no_tensor(span),
        }
    }

    /// Checks the terms of a statement that does nothing.
    pub(super) fn inspect(&mut self, terms: &'a [Term], allows_strings: bool) {
        let mut evaluation = Evaluation::new(self, &[]);
        evaluation.allows_strings |= allows_strings;
        evaluation.terms(terms);
        evaluation.drop_object();
        let first = evaluation.first_instruction;
        self.routine.instructions.truncate(first);
    }

    /// The routine that computes `in::name = terms constructor`.
    pub(super) fn initializer(
        checker: &'c mut Checker<'a>,
        name: &Word,
        terms: &'a [Term],
        constructor: &Word,
        operation: Operation,
    ) -> Routine {
        let title = Word { text: format!("in::{}", name.text), span: name.span };
        let mut resolver = Resolver::new(checker, Routine::new(title, Vec::new()));
        let mut evaluation = Evaluation::new(&mut resolver, std::slice::from_ref(name));
        evaluation.terms(terms);
        evaluation.named_op(operation, &constructor.text, constructor.span);
        if let [surplus, _, ..] = evaluation.stack[..] {
            let (name, needed) = (constructor.text.clone(), Counted(operation.arity(), "argument"));
            evaluation.resolver.report(surplus.span, Problem::SurplusArgument { name, needed });
            evaluation.is_unsure = true;
        }
        let result = evaluation.finish()[0];
        resolver.routine.returns.push((name.clone(), result));
        resolver.routine
    }
}

impl<'r, 'a, 'c> Evaluation<'r, 'a, 'c> {
    fn new(resolver: &'r mut Resolver<'a, 'c>, targets: &'r [Word]) -> Self {
        Evaluation {
            targets,
            binding: targets.first().map_or("return", |target| &target.text).into(),
            stack: Vec::new(),
            object: None,
            results: None,
            decimals: HashSet::new(),
            allows_strings: !resolver.in_flow(),
            is_unsure: false,
            first_instruction: resolver.routine.instructions.len(),
            resolver,
        }
    }

    fn terms(&mut self, terms: &'a [Term]) {
        for (position, Term { value, span }) in terms.iter().enumerate() {
            let span = *span;
            match value {
                TermKind::Literal(literal) => self.literal(literal, span),
                TermKind::String(text) => {
                    if !self.allows_strings {
                        self.resolver.report(span, Problem::StringOperand);
                    }
                    let local = self.push_no_tensor(span);
                    if let Some(outside) = &mut self.resolver.outside {
                        outside.strings.insert(local, text);
                    }
                }
                TermKind::Object(fields) => {
                    for key in repeated(fields.iter().map(|field| &field.key)) {
                        self.resolver
                            .report(key.span, Problem::ReplacedKey { key: key.text.clone() });
                    }
                    if let Some((_, waiting)) = self.object.replace((fields, span)) {
                        self.resolver.report(waiting, Problem::ReplacedObject);
                    }
                }
                TermKind::Comparison(symbol) => {
                    let operation = Operation::named(symbol).expect("each symbol spells an op");
                    self.apply(operation, symbol, span);
                }
                TermKind::Name(name) => self.name(name, span, position + 1 == terms.len()),
                TermKind::Property(path) => self.property(path, span),
                TermKind::Index { name, is_well_formed } => {
                    self.access(name, span, *is_well_formed, |name| Problem::Indexing { name });
                }
            }
        }
    }

    fn literal(&mut self, written: &Literal, span: Span) {
        let (literal, site) = (self.resolver.checker.intern(written), self.site(span));
        let result = self.push_new(span);
        if matches!(written, Literal::Real(_)) {
            self.decimals.insert(result);
        }
        self.emit(Instruction::Literal { result, literal, site });
    }

    fn name(&mut self, name: &str, span: Span, is_last: bool) {
        let value = self.resolver.read(name, span);
        let names = self.resolver.checker.here();
        let callee = names.flow(name);
        // A value that has wrongly taken the name of an op or a flow is reported where it is bound.
        self.is_unsure |= value.is_some() && (names.flows.contains_key(name) || is_reserved(name));
        if let Some(local) = value {
            self.stack.push(Operand { local, span });
        } else if let Some(callee) = callee {
            self.call(callee, name, span, is_last);
        } else if let Some(shuffle) = Shuffle::named(name) {
            let taken = self.pop(shuffle.taken, name, span);
            self.stack.extend(shuffle.given.iter().map(|&position| taken[position]));
        } else if let Some(operation) = Operation::named(name) {
            self.named_op(operation, name, span);
            if let Some(kind) = operation.kind().filter(|kind| kind.results() > 1) {
                self.bind_results(kind, span, is_last);
            }
        } else if self.is_known_without_value(name) {
            self.push_no_tensor(span);
        } else {
            if COMBINATORS.contains(&name) {
                self.resolver.report(span, Problem::Combinator { name: name.to_owned() });
            } else if is_reserved(name) {
                self.resolver.report(span, Problem::ReservedTerm { name: name.to_owned() });
            } else {
                self.resolver.unknown(name, span);
            }
            self.guess(span);
        }
    }

    /// Whether the name may be read here although it holds no tensor.
    fn is_known_without_value(&self, name: &str) -> bool {
        let is_qualified = name.contains("::");
        match &self.resolver.outside {
            Some(outside) => {
                is_qualified
                    || outside.targets.contains(name)
                    || self.resolver.checker.frames.contains_key(name)
            }
            None => is_qualified && self.targets.is_empty(),
        }
    }

    fn property(&mut self, path: &str, span: Span) {
        let (base, file) = (base_of(path), self.resolver.checker.file);
        if !self.resolver.binds(base)
            && let Some(local) = self.resolver.read_global(file, path, span, None)
        {
            self.stack.push(Operand { local, span });
        } else if let Some(operation) = Operation::named(path) {
            self.named_op(operation, path, span);
        } else {
            self.access(path, span, true, |name| Problem::Property { name });
        }
    }

    /// An index or a property, which only the top level may hold.
    fn access(
        &mut self,
        path: &str,
        span: Span,
        is_well_formed: bool,
        problem: fn(String) -> Problem,
    ) {
        let base = base_of(path);
        let file = self.resolver.checker.file;
        let value = match self.resolver.binds(base) {
            true => None,
            false => self.resolver.read_global(file, path, span, None),
        };
        let value = value.or_else(|| self.resolver.read(base, span));
        if self.resolver.in_flow() || !is_well_formed {
            self.resolver.report(span, problem(base.to_owned()));
            return self.guess(span);
        }
        if value.is_none() && !self.is_known_without_value(base) {
            self.resolver.unknown(base, span);
        }
        self.push_no_tensor(span);
    }

    fn named_op(&mut self, mut operation: Operation, name: &str, span: Span) {
        if let Some((fields, _)) = self.object
            && operation.name() == "ml_fit"
            && let Some(op) = self.resolver.checker.bare_fit(&latest(fields), span)
        {
            self.object = None;
            let mut operands = self.pop(operation.arity(), name, span);
            let (result, site) = (self.push_new(covering(&operands, span)), self.site(span));
            operands.truncate(op.kind.arity());
            let operation = Operation::Executable(op);
            return self.emit(Instruction::Apply { result, operation, operands, site });
        }
        if let Some((fields, _)) = self.object.take() {
            match self.resolver.checker.configure(operation, &latest(fields)) {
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

    fn apply(&mut self, operation: Operation, name: &str, span: Span) {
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

    fn call(&mut self, flow: usize, name: &str, span: Span, is_last: bool) {
        let definition = self.resolver.checker.definitions[flow];
        if expands(definition) {
            self.resolver.report(span, Problem::CalledFit { name: name.to_owned() });
            return self.guess(span);
        }
        let is_like_op = flow >= self.resolver.checker.own;
        match self.object.take() {
            Some((fields, _)) if is_like_op => self.resolver.checker.only_keys(fields, name, &[]),
            Some((_, object)) => {
                self.resolver.report(object, Problem::CallWithObject { name: name.to_owned() });
            }
            None => {}
        }
        let callee = self.resolver.checker.instantiate(flow, span);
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

    fn finish(mut self) -> Vec<Local> {
        self.drop_object();
        if let Some(results) = self.results.take() {
            self.discard_rest();
            return results;
        }
        let Some(top) = self.stack.pop() else {
            let Word { text, span } = &self.targets[0];
            if !self.is_unsure {
                self.resolver.report(*span, Problem::EmptyStack { target: text.clone() });
            }
            return vec![self.resolver.new_local(); self.targets.len()];
        };
        self.discard_rest();
        for instruction in &mut self.resolver.routine.instructions[self.first_instruction..] {
            if let Instruction::Literal { result, site, .. }
            | Instruction::Apply { result, site, .. } = instruction
            {
                site.is_bound = *result == top.local;
            }
        }
        vec![top.local; self.targets.len()]
    }

    fn holds(&mut self, count: usize, name: &str, span: Span) -> bool {
        let found = self.stack.len();
        if found < count && !std::mem::replace(&mut self.is_unsure, true) {
            let needed = Counted(count, "operand");
            self.resolver.report(span, Problem::Underflow { name: name.to_owned(), needed, found });
        }
        found >= count
    }

    /// Gives the deepest first. Operands that are missing are made up, after an error.
    fn pop(&mut self, count: usize, name: &str, span: Span) -> Vec<Operand> {
        while !self.holds(count, name, span) {
            self.push_new(span);
        }
        self.stack.split_off(self.stack.len() - count)
    }

    /// Stands in for a term that was refused, which may have been an op that takes the object.
    fn guess(&mut self, span: Span) {
        self.is_unsure = true;
        self.object = None;
        self.push_new(span);
    }

    fn push_no_tensor(&mut self, span: Span) -> Local {
        let (result, site) = (self.push_new(span), self.site(span));
        let operation = Operation::Listed(NO_TENSOR);
        self.emit(Instruction::Apply { result, operation, operands: Vec::new(), site });
        result
    }

    fn push_new(&mut self, span: Span) -> Local {
        let local = self.resolver.new_local();
        self.stack.push(Operand { local, span });
        local
    }

    /// Warns if anything lies under the values that the statement gives.
    fn discard_rest(&mut self) {
        if let Some(rest) = self.stack.last().filter(|_| !self.is_unsure) {
            self.resolver.report(rest.span, Problem::Discarded);
        }
    }

    fn drop_object(&mut self) {
        if let Some((_, span)) = self.object.take() {
            self.resolver.report(span, Problem::UntakenObject);
        }
    }

    fn site(&self, span: Span) -> Site {
        Site { span, binding: self.binding.clone(), is_bound: false, clock: self.resolver.clock }
    }

    fn emit(&mut self, instruction: Instruction) {
        self.resolver.routine.instructions.push(instruction);
    }
}

/// The name before the first dot.
pub fn base_of(path: &str) -> &str {
    path.split_once('.').map_or(path, |(base, _)| base)
}

/// These ops would take a decimal for its stored integer, which nobody means.
fn misread_decimal(kind: OpKind, position: usize) -> Option<Problem> {
    let op = kind.name();
    if position < kind.size_operands() {
        return Some(Problem::DecimalSize { op });
    }
    let rescaling = [(OpKind::Mul, "qmul"), (OpKind::ScalarMul, "qmul"), (OpKind::Div, "qdiv")];
    let (_, instead) = rescaling.into_iter().find(|&(plain, _)| plain == kind)?;
    Some(Problem::DecimalFactor { op, instead })
}

/// From the first of the operands' terms to the op.
fn covering(operands: &[Operand], op: Span) -> Span {
    (operands.iter().map(|operand| operand.span.start).fold(op.start, u32::min)..op.end).into()
}
