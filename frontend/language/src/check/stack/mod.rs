//! Runs a statement's terms over a stack of locals, which turns postfix into instructions.

mod apply;
mod scan;

use std::collections::HashSet;
use std::sync::Arc;

use super::flow::Resolver;
use super::keys::{self, Held, base_of};
use super::{Checker, repeated};
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Instruction, Local, Operand, Routine, Site};
use crate::syntax::{Field, Literal, Span, Spanned, Term, TermKind, Value, Word};
use crate::vocabulary::{COMBINATORS, NO_TENSOR, Operation, SCAN, Shuffle, is_reserved};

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
            let (span, is_last) = (*span, position + 1 == terms.len());
            if let TermKind::Name(path) | TermKind::Property(path) = value
                && let Some(held) = self.resolver.keys.read(path)
            {
                self.key(held, base_of(path), span, is_last);
                continue;
            }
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
                TermKind::Name(name) => self.name(name, span, is_last),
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

    /// One of the flow's own keys as a term.
    fn key(&mut self, held: Held, key: &str, span: Span, is_last: bool) {
        let is_allowed = self.resolver.checker.spend(held.weight(), span);
        let held = match held {
            Held::Value(held) if is_allowed => held,
            Held::Nothing => {
                self.resolver.report(span, Problem::AbsentKey { key: key.to_owned() });
                return self.guess(span);
            }
            _ => return self.guess(span),
        };
        if let Some(literal) = keys::literal(&held) {
            return self.literal(&literal, span);
        }
        let Spanned { value: Value::Name(word) | Value::String(word), span: written } = held else {
            self.resolver.report(held.span, Problem::KeyIsNoTensor { key: key.to_owned() });
            return self.guess(span);
        };
        let file = self.resolver.checker.source.file(written);
        if let Some(local) = self.resolver.read_global(file, &word, span, None) {
            self.stack.push(Operand { local, span });
        } else if let Some(flow) = self.resolver.checker.names[file].flow(&word) {
            self.call(flow, &word, span, is_last);
        } else if let Some(operation) = Operation::named(&word) {
            self.op(operation, &word, span, is_last);
        } else {
            self.resolver.report(written, Problem::WordIsNoTerm { key: key.to_owned(), word });
            self.guess(span);
        }
    }

    fn name(&mut self, name: &str, span: Span, is_last: bool) {
        let value = self.resolver.read(name, span);
        let names = self.resolver.checker.here();
        let callee = names.flow(name);
        // A value that has wrongly taken the name of an op or a flow is reported where it is bound.
        self.is_unsure |= value.is_some() && (names.flows.contains_key(name) || is_reserved(name));
        let is_hidden = !is_reserved(name) && self.is_known_without_value(name);
        if let Some(local) = value {
            self.stack.push(Operand { local, span });
        } else if let Some(callee) = callee {
            self.call(callee, name, span, is_last);
        } else if let Some(shuffle) = Shuffle::named(name) {
            let taken = self.pop(shuffle.taken, name, span);
            self.stack.extend(shuffle.given.iter().map(|&position| taken[position]));
        } else if let Some(operation) = Operation::named(name).filter(|_| !is_hidden) {
            self.op(operation, name, span, is_last);
        } else if self.is_known_without_value(name) {
            self.push_no_tensor(span);
        } else if name == SCAN {
            self.scan(span, is_last);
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
        } else if !self.resolver.binds(base) && self.resolver.checker.doubtful.contains(base) {
            // The line that does not parse may bring in a file of tensors under this name.
            self.guess(span);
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
        // Whatever this is, it would take the object, and so read the keys in it.
        if let Some((fields, _)) = self.object.take() {
            self.resolver.object(fields);
        }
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

/// From the first of the operands' terms to the op.
fn covering(operands: &[Operand], op: Span) -> Span {
    (operands.iter().map(|operand| operand.span.start).fold(op.start, u32::min)..op.end).into()
}
