//! Resolves the names in a body, statement by statement, and builds its routine.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::decorators::Subject;
use super::instances::Instance;
use super::keys::Keys;
use super::names::Names;
use super::{Checker, repeated};
use crate::diagnostic::Problem;
use crate::limits::MAX_REPEATED_STATEMENTS;
use crate::routine::{Assignment, Instruction, Local, Route, Routine};
use crate::syntax::{Body, Element, Span, Spanned, Statement, Word};
use crate::vocabulary::{is_reserved, term_names};

pub struct Resolver<'a, 'c> {
    pub(super) checker: &'c mut Checker<'a>,
    pub(super) routine: Routine,
    /// `None` in a flow.
    pub(super) outside: Option<Outside<'a>>,
    /// The number of the current `@clock` section.
    pub(super) clock: Option<i64>,
    pub(super) keys: Keys<'a>,
    scope: BTreeMap<&'a str, Binding>,
    /// The names that the enclosing `repeat` assigns.
    carried: BTreeMap<&'a str, Carried>,
    /// The names in statements with errors, which may have been bound or read there.
    doubtful: HashSet<&'a str>,
}

/// What only the top level can see.
#[derive(Default)]
pub struct Outside<'a> {
    /// The parameter that stands for each name that a flow returns.
    pub returns: HashMap<&'a str, Local>,
    /// The names that any statement binds, above or below.
    pub targets: HashSet<&'a str>,
    pub strings: HashMap<Local, &'a str>,
}

struct Binding {
    local: Local,
    span: Span,
    is_parameter: bool,
    is_read: bool,
}

struct Carried {
    /// Holds the value at the end of the previous pass.
    local: Local,
    /// The last assignment so far.
    next: Option<(Local, Span)>,
    is_read: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn definition(&mut self, instance: &Instance) -> Routine {
        let definition = self.definitions[instance.definition];
        let route = self.decorators(&definition.decorators, Subject::Flow);
        definition.parameters.iter().for_each(|name| self.value_name(name, "a parameter"));
        let keys = definition.keys.iter().map(|key| &key.name);
        keys.clone().for_each(|name| self.value_name(name, "a key"));
        for name in repeated(definition.parameters.iter().chain(keys)) {
            self.report.add(name.span, Problem::DuplicateParameter { name: name.text.clone() });
        }
        let mut routine = Routine::new(definition.name.clone(), definition.parameters.clone());
        let declarations = definition.declarations.iter();
        routine.declared = declarations.map(|(at, it)| (*at, self.declaration(it))).collect();
        let mut routine = match &definition.body {
            Body::Flow(elements) => {
                let mut resolver = Resolver::new(self, routine);
                resolver.keys = Keys::new(&definition.keys, &instance.keys);
                for (local, Word { text, span }) in definition.parameters.iter().enumerate() {
                    let binding =
                        Binding { local, span: *span, is_parameter: true, is_read: false };
                    resolver.scope.insert(text, binding);
                    resolver.named(*span, local);
                }
                elements.iter().for_each(|element| resolver.element(element));
                definition.returns.iter().for_each(|name| resolver.give_back(name));
                resolver.finish()
            }
            Body::Model { algorithm, hyperparameters } => {
                self.repeated_keys(hyperparameters);
                definition.returns.iter().for_each(|name| self.value_name(name, "a return"));
                self.model(routine, algorithm, hyperparameters, &definition.returns, route.as_ref())
            }
        };
        let instructions = 0..routine.instructions.len();
        routine.routes.splice(..0, route.map(|route| Route { instructions, ..route }));
        routine
    }
}

impl<'a, 'c> Resolver<'a, 'c> {
    pub(super) fn new(checker: &'c mut Checker<'a>, routine: Routine) -> Self {
        let (keys, scope, carried, doubtful) = Default::default();
        Resolver { checker, routine, outside: None, clock: None, keys, scope, carried, doubtful }
    }

    pub(super) fn in_flow(&self) -> bool {
        self.outside.is_none()
    }

    pub(super) fn report(&mut self, span: Span, problem: Problem) {
        self.checker.report.add(span, problem);
    }

    pub(super) fn new_local(&mut self) -> Local {
        self.routine.new_locals(1).start
    }

    /// Notes that the name at `span` stands for the local.
    fn named(&mut self, span: Span, local: Local) -> Local {
        if self.checker.probe == Some(span.start) {
            self.routine.probed = Some(local);
        }
        local
    }

    fn element(&mut self, element: &'a Element) {
        match element {
            Element::Clock(number) => self.clock = Some(number.value),
            Element::Repeat { count, statements } => self.repeat(count, statements),
            Element::Statement(decorators, statement) => {
                let route = self.checker.decorators(decorators, Subject::Statement);
                let start = self.routine.instructions.len();
                self.statement(statement);
                let instructions = start..self.routine.instructions.len();
                self.routine.routes.extend(route.map(|route| Route { instructions, ..route }));
            }
        }
    }

    pub(super) fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Bind { terms, targets } => {
                for name in repeated(targets) {
                    self.report(name.span, Problem::DuplicateTarget { name: name.text.clone() });
                }
                let values = self.evaluate(terms, targets);
                let mut bound = BTreeSet::new();
                for (target, local) in targets.iter().zip(values) {
                    if bound.insert(&target.text) {
                        self.bind(target, local);
                    }
                }
            }
            Statement::Print(terms, span) | Statement::Write(terms, span) => {
                let is_print = matches!(statement, Statement::Print(..));
                let form = if is_print { "return(...)" } else { "memory::write" };
                if self.in_flow() {
                    self.report(*span, Problem::InertStatement { form });
                }
                self.inspect(terms, is_print);
            }
            Statement::Broken(broken) => {
                self.doubtful.extend(broken.names.iter().map(String::as_str))
            }
        }
    }

    fn repeat(&mut self, count: &Spanned<i64>, statements: &'a [Statement]) {
        let passes = self.checker.count(Some(count.value), count.span, "repeat");
        let total = passes as usize * statements.len();
        if total > MAX_REPEATED_STATEMENTS {
            self.report(count.span, Problem::RepeatTooLong { statements: total });
        }
        let mut entry = Vec::new();
        for statement in statements {
            let Statement::Bind { targets, .. } = statement else { continue };
            for Word { text, .. } in targets {
                if !self.carried.contains_key(text.as_str()) {
                    let to = self.new_local();
                    self.carried.insert(text, Carried { local: to, next: None, is_read: false });
                    let before = self.scope.get(text.as_str());
                    entry.extend(before.map(|binding| Assignment { to, from: binding.local }));
                }
            }
        }
        self.routine.instructions.push(Instruction::Assign(entry));
        let start = self.routine.instructions.len();
        statements.iter().for_each(|statement| self.statement(statement));

        let mut carry = Vec::new();
        for (name, Carried { local, next, is_read }) in std::mem::take(&mut self.carried) {
            let Some((from, span)) = next else { continue };
            carry.push(Assignment { to: local, from });
            self.replace(name, Binding { local, span, is_parameter: false, is_read });
        }
        let repeat = Instruction::Repeat { start, count: passes };
        self.routine.instructions.extend([Instruction::Assign(carry), repeat]);
    }

    fn bind(&mut self, target: &'a Word, local: Local) {
        self.checker.value_name(target, "a target");
        let Word { text, span } = target;
        self.named(*span, local);
        if self.keys.contains(text) {
            return self.report(*span, Problem::KeyAsTarget { name: text.clone() });
        }
        let is_again = match self.carried.get_mut(text.as_str()) {
            Some(carried) => carried.next.replace((local, *span)).is_some(),
            None => self
                .replace(text, Binding { local, span: *span, is_parameter: false, is_read: false }),
        };
        if is_again {
            self.report(*span, Problem::Rebinding { name: text.clone() });
        }
    }

    /// Says whether the name had a binding.
    fn replace(&mut self, name: &'a str, binding: Binding) -> bool {
        self.scope.insert(name, binding).map(|old| self.retire(name, &old)).is_some()
    }

    fn retire(&mut self, name: &str, binding: &Binding) {
        let is_refused = || is_reserved(name) || self.checker.here().flows.contains_key(name);
        // A target that only holds a place among several says so by its underscore.
        let is_meant = !binding.is_parameter && name.starts_with('_');
        if !binding.is_read && !is_meant && !self.doubtful.contains(name) && !is_refused() {
            let name = name.to_owned();
            let problem = match binding.is_parameter {
                true => Problem::UnusedParameter { name },
                false => Problem::UnusedBinding { name },
            };
            self.report(binding.span, problem);
        }
    }

    /// The value that a name has here, if it has one.
    pub(super) fn read(&mut self, name: &str, span: Span) -> Option<Local> {
        let carried = self.carried.get_mut(name).map(|carried| {
            carried.is_read = true;
            carried.local
        });
        if let Some(binding) = self.scope.get_mut(name) {
            binding.is_read = true;
            let local = carried.unwrap_or(binding.local);
            return Some(self.named(span, local));
        }
        if let Some(&local) = self.outside.as_ref().and_then(|outside| outside.returns.get(name)) {
            return Some(local);
        }
        self.read_global(self.checker.file, name, span, carried)
    }

    /// Whether a binding of this body has the name, and so hides the file's own names.
    pub(super) fn binds(&self, name: &str) -> bool {
        let is_return = |outside: &Outside| outside.returns.contains_key(name);
        self.scope.contains_key(name) || self.outside.as_ref().is_some_and(is_return)
    }

    /// Reads an input or a constant of `file`, into a new local unless one is given.
    pub(super) fn read_global(
        &mut self,
        file: usize,
        path: &str,
        span: Span,
        local: Option<Local>,
    ) -> Option<Local> {
        let input = self.checker.global(file, path, span)?;
        let result = local.unwrap_or_else(|| self.new_local());
        self.routine.instructions.extend(input.map(|input| Instruction::Input {
            result,
            input,
            span,
        }));
        Some(self.named(span, result))
    }

    pub(super) fn unknown(&mut self, name: &str, span: Span) {
        let is_incomplete = self.checker.units[self.checker.file].is_incomplete;
        if is_incomplete || self.doubtful.contains(name) || self.checker.doubtful.contains(name) {
            return;
        }
        if self.carried.contains_key(name) {
            return self.report(span, Problem::UnboundCarry { name: name.to_owned() });
        }
        let Names { flows, helpers, globals, constants } = self.checker.here();
        let known =
            globals.keys().chain(flows.keys()).chain(helpers.keys()).chain(constants.keys());
        let known = self.scope.keys().chain(known).copied().chain(self.keys.names());
        let nearest = self.checker.report.suggest(name, term_names().chain(known));
        if nearest.name().is_none_or(|meant| !self.scope.contains_key(meant))
            && !self.checker.report.is_full()
            && let Some(problem) = self.checker.out_of_reach(name)
        {
            return self.report(span, problem);
        }
        // The binding that was meant should not be called unused as well.
        if let Some(meant) = nearest.name().and_then(|name| self.scope.get_mut(name)) {
            meant.is_read = true;
        }
        self.report(span, Problem::UnknownName { name: name.to_owned(), nearest });
    }

    fn give_back(&mut self, name: &Word) {
        let text = name.text.as_str();
        if let Some(binding) = self.scope.get_mut(text) {
            binding.is_read = true;
            let local = binding.local;
            self.named(name.span, local);
            return self.routine.returns.push((name.clone(), local));
        }
        if !self.doubtful.contains(text) {
            let nearest = self.checker.report.suggest(text, self.scope.keys().copied());
            self.report(name.span, Problem::UnboundReturn { name: text.to_owned(), nearest });
        }
        let placeholder = self.new_local();
        self.routine.returns.push((name.clone(), placeholder));
    }

    pub(super) fn finish(mut self) -> Routine {
        for (name, binding) in std::mem::take(&mut self.scope) {
            self.retire(name, &binding);
        }
        for (name, span) in self.keys.unread().filter(|(name, _)| !self.doubtful.contains(name)) {
            self.checker.report.add(span, Problem::UnusedKey { name: name.to_owned() });
        }
        self.routine
    }
}
