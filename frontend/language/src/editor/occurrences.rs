//! Finds each place where a name is written, and what it stands for there.
//!
//! It reads the trees and not the checker's routines, which skip what has errors and what nothing
//! calls.

use std::collections::HashMap;

use super::Location;
use super::declarations::{Declarations, Declared};
use crate::check::base_of;
use crate::script::Script;
use crate::syntax::{
    Application, Body, Decorator, Definition, Element, Fallback, Field, InputValue, ItemKind,
    Library, Span, Spanned, Statement, Term, TermKind, Value, Word,
};
use crate::vocabulary::{Operation, SCAN, SCAN_KEYS, Shuffle};

/// With a name, it tells one thing of a script from all others. `File` is how a file is known.
#[derive(Clone, Debug, PartialEq)]
pub enum Symbol<File = usize> {
    Flow(File),
    /// A key of the flow of this name.
    Key(File, String),
    /// A value that only the flow of this name sees.
    Local(File, String),
    /// A constant or an input, or a name by which the flows that run are wired.
    Global(File),
    Frame(File),
    Device(File),
    Library(File),
    /// An op, or another word of the language that is a term.
    Op,
    /// A key of the op of this name.
    OpKey(String),
}

impl Symbol {
    pub fn with_file<File>(&self, known_as: impl Fn(usize) -> File) -> Symbol<File> {
        match self {
            Symbol::Flow(file) => Symbol::Flow(known_as(*file)),
            Symbol::Key(file, flow) => Symbol::Key(known_as(*file), flow.clone()),
            Symbol::Local(file, flow) => Symbol::Local(known_as(*file), flow.clone()),
            Symbol::Global(file) => Symbol::Global(known_as(*file)),
            Symbol::Frame(file) => Symbol::Frame(known_as(*file)),
            Symbol::Device(file) => Symbol::Device(known_as(*file)),
            Symbol::Library(file) => Symbol::Library(known_as(*file)),
            Symbol::Op => Symbol::Op,
            Symbol::OpKey(op) => Symbol::OpKey(op.clone()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Occurrence {
    pub name: String,
    pub symbol: Symbol,
    pub location: Location,
    pub definition: Option<Location>,
    /// What [`Settings::probe`](crate::Settings) takes to keep its values, if it is within a flow.
    pub probe: Option<u32>,
}

impl Script {
    /// In source order, the program's own file first.
    pub fn occurrences(&self, name: &str) -> Vec<Occurrence> {
        Search::new(self, &|found, _| found == name).through(0..self.units.len())
    }

    /// The name that the cursor is on, or just after.
    pub fn occurrence_at(&self, file: usize, offset: usize) -> Option<Occurrence> {
        self.units.get(file)?;
        let at = self.source.span_of(file).start as usize + offset;
        let covers = |_: &str, span: Span| (span.start as usize..=span.end as usize).contains(&at);
        let near = Search::new(self, &covers).through(file..file + 1).pop()?;
        // What a value's name stands for depends on its other occurrences.
        let named = Search::new(self, &|found, _| found == near.name).through(file..file + 1);
        named.into_iter().find(|it| it.location == near.location)
    }
}

struct Search<'s> {
    script: &'s Script,
    declarations: Declarations<'s>,
    /// Takes a name, and the whole of the term that starts with it.
    is_wanted: &'s dyn Fn(&str, Span) -> bool,
    found: Vec<Occurrence>,
    file: usize,
    /// Where each return, frame and device of the file is declared.
    returns: HashMap<&'s str, Span>,
    frames: HashMap<&'s str, Span>,
    devices: HashMap<&'s str, Span>,
    flow: Option<&'s Definition>,
    keys: HashMap<&'s str, Span>,
    /// The latest binding of each name.
    bindings: HashMap<&'s str, Span>,
}

/// What takes an object.
#[derive(Clone, Copy)]
enum Taker<'s> {
    Flow(usize, &'s Definition),
    Op(&'s str),
    Unknown,
}

impl<'s> Search<'s> {
    fn new(script: &'s Script, is_wanted: &'s dyn Fn(&str, Span) -> bool) -> Self {
        let declarations = Declarations::of(script);
        let (found, returns, frames, devices, keys, bindings) = Default::default();
        Search {
            script,
            declarations,
            is_wanted,
            found,
            file: 0,
            returns,
            frames,
            devices,
            flow: None,
            keys,
            bindings,
        }
    }

    fn through(mut self, files: std::ops::Range<usize>) -> Vec<Occurrence> {
        for file in files {
            let items = || self.script.units[file].items.iter().map(|item| &item.value);
            self.file = file;
            (self.returns, self.frames, self.devices, self.bindings) = Default::default();
            let entry = |word: &'s Word| (&*word.text, word.span);
            for item in items() {
                match item {
                    ItemKind::Definition(flow) => {
                        self.returns.extend(flow.returns.iter().map(entry))
                    }
                    ItemKind::Frame(frame) => self.frames.extend([entry(&frame.name)]),
                    ItemKind::Device(device) => self.devices.extend([entry(&device.alias)]),
                    _ => {}
                }
            }
            let mut flows = 0..;
            items().for_each(|item| self.item(item, &mut flows));
        }
        self.found.sort_by_key(|it| (it.location.file, it.location.bytes.start));
        self.found
    }

    /// `span` starts with the name, and may go on with a path or an index.
    fn add(&mut self, name: &str, span: Span, symbol: Symbol, definition: Option<Span>) {
        if (self.is_wanted)(name, span) {
            let has_path = self.script.source.text[span.start as usize..].starts_with(name);
            let end = if has_path { span.start + name.len() as u32 } else { span.end };
            self.found.push(Occurrence {
                name: name.to_owned(),
                symbol,
                location: self.script.locate(Span { end, ..span }),
                definition: definition.map(|span| self.script.locate(span)),
                probe: self.flow.map(|_| span.start),
            });
        }
    }

    fn item(&mut self, item: &'s ItemKind, flows: &mut impl Iterator<Item = usize>) {
        match item {
            ItemKind::Use(Library::File(word) | Library::Carried(word)) => {
                let uses = &self.script.units[self.file].uses;
                if let Some(&(used, _)) = uses.iter().find(|(_, span)| *span == word.span) {
                    let start = self.script.source.span_of(used).start;
                    self.add(
                        &word.text,
                        word.span,
                        Symbol::Library(used),
                        Some((start..start).into()),
                    );
                }
            }
            ItemKind::Input(input) => {
                let Word { text, span } = &input.name;
                self.add(text, *span, Symbol::Global(self.file), Some(*span));
                match &input.value.value {
                    InputValue::Constructor(terms, op) => {
                        for term in terms {
                            if let TermKind::Object(fields) = &term.value {
                                self.object(fields, Taker::Op(&op.text));
                            }
                        }
                        self.add(&op.text, op.span, Symbol::Op, None);
                    }
                    InputValue::Property(base, _) | InputValue::Columns(base, _) => {
                        self.outer(base)
                    }
                    InputValue::Source(source, _) => self.arguments(source),
                    InputValue::Literal(_) => {}
                }
            }
            ItemKind::Output(output) => self.outer(&output.name),
            ItemKind::Profile(name) => self.outer(name),
            ItemKind::Frame(frame) => {
                frame.bases.iter().chain([&frame.name]).for_each(|it| self.outer(it))
            }
            ItemKind::Device(device) => self.device(&device.alias.text, device.alias.span),
            ItemKind::Status(alias) => self.device(&alias.text, alias.span),
            ItemKind::Action(action) => self.arguments(action),
            ItemKind::Definition(flow) => {
                let routine = flows.next().zip(self.script.module.as_ref());
                let is_helper = self.file > 0
                    || routine.is_some_and(|(at, module)| module.routines[at].is_helper);
                self.definition(flow, is_helper);
            }
            ItemKind::Statement(statement) => self.statement(statement),
            ItemKind::Directive(_) | ItemKind::Broken(_) => {}
        }
    }

    /// A name that a declaration or a top-level statement uses.
    fn outer_name(&mut self, name: &str, span: Span) {
        let (file, returned) = (self.file, self.returns.get(name).copied());
        match (self.frames.get(name), self.declarations.find(file, name)) {
            (Some(&frame), _) => self.add(name, span, Symbol::Frame(file), Some(frame)),
            (_, Some((owner, Declared::Input { span: input, .. }))) if returned.is_none() => {
                self.add(name, span, Symbol::Global(owner), Some(input))
            }
            _ => self.add(name, span, Symbol::Global(file), returned),
        }
    }

    fn outer(&mut self, word: &Word) {
        self.outer_name(&word.text, word.span);
    }

    fn device(&mut self, alias: &str, span: Span) {
        self.add(alias, span, Symbol::Device(self.file), self.devices.get(alias).copied());
    }

    fn arguments(&mut self, application: &Application) {
        for Field { key, value } in &application.arguments.named {
            if let (Value::Name(alias), "device") = (&value.value, &*key.text) {
                self.device(alias, value.span);
            }
        }
    }

    fn decorators(&mut self, decorators: &[Decorator]) {
        for decorator in decorators.iter().filter(|it| it.name.text == "device") {
            for Spanned { value, span } in decorator.arguments.values() {
                if let Value::Name(alias) = value {
                    self.device(alias, *span);
                }
            }
        }
    }

    fn definition(&mut self, flow: &'s Definition, is_helper: bool) {
        let (file, name) = (self.file, &flow.name);
        self.add(&name.text, name.span, Symbol::Flow(file), Some(name.span));
        self.decorators(&flow.decorators);
        let (first, outer) = (self.found.len(), std::mem::take(&mut self.bindings));
        self.flow = Some(flow);
        for key in &flow.keys {
            if let Fallback::Is(default) = &key.fallback {
                self.word(default, true);
            }
            self.keys.insert(&key.name.text, key.name.span);
            self.term(&key.name.text, key.name.span);
        }
        for Word { text, span } in &flow.parameters {
            let input = self.declarations.find(file, text).and_then(|found| match found {
                (owner, Declared::Input { span, .. }) if owner == file => Some(span),
                _ => None,
            });
            let returned = self
                .returns
                .get(&**text)
                .filter(|_| !flow.returns.iter().any(|it| it.text == *text));
            let supply = returned.copied().or(input).filter(|_| !is_helper);
            self.bindings.insert(text, *span);
            self.add(text, *span, self.local(), supply.or(Some(*span)));
        }
        if let Body::Flow(elements) = &flow.body {
            elements.iter().for_each(|element| self.element(element));
        }
        for Word { text, span } in &flow.returns {
            self.add(
                text,
                *span,
                self.local(),
                self.bindings.get(&**text).copied().or(Some(*span)),
            );
        }
        self.join_with_globals(first, flow, is_helper);
        (self.flow, self.keys, self.bindings) = (None, HashMap::new(), outer);
    }

    /// A flow that runs is wired by the names of its parameters and returns, and a `repeat` carries
    /// an input under its own name. Such values can only be renamed together.
    fn join_with_globals(&mut self, first: usize, flow: &Definition, is_helper: bool) {
        let ports = flow.parameters.iter().chain(&flow.returns).filter(|_| !is_helper);
        let mut globals: HashMap<_, _> =
            ports.map(|port| (port.text.clone(), Symbol::Global(self.file))).collect();
        let found = &mut self.found[first..];
        let read = found.iter().filter(|it| matches!(it.symbol, Symbol::Global(_)));
        globals.extend(read.map(|it| (it.name.clone(), it.symbol.clone())));
        for occurrence in found.iter_mut().filter(|it| matches!(it.symbol, Symbol::Local(..))) {
            if let Some(global) = globals.get(&occurrence.name) {
                occurrence.symbol = global.clone();
            }
        }
    }

    fn local(&self) -> Symbol {
        let within = |flow: &Definition| Symbol::Local(self.file, flow.name.text.clone());
        self.flow.map_or(Symbol::Global(self.file), within)
    }

    fn element(&mut self, element: &'s Element) {
        match element {
            Element::Clock(_) => {}
            Element::Repeat { statements, .. } => {
                statements.iter().for_each(|it| self.statement(it))
            }
            Element::Statement(decorators, statement) => {
                self.decorators(decorators);
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &'s Statement) {
        match statement {
            Statement::Bind { terms, targets } => {
                self.terms(terms);
                for Word { text, span } in targets {
                    self.bindings.insert(text, *span);
                    self.add(text, *span, self.local(), Some(*span));
                }
            }
            Statement::Print(terms, _) | Statement::Write(terms, _) => self.terms(terms),
            Statement::Broken(_) => {}
        }
    }

    fn terms(&mut self, terms: &'s [Term]) {
        let mut waiting: Option<&'s [Field]> = None;
        for Term { value, span } in terms {
            let (fields, taker) = match value {
                TermKind::Object(fields) => (waiting.replace(fields), Taker::Unknown),
                TermKind::Name(path)
                | TermKind::Property(path)
                | TermKind::Index { name: path, .. } => {
                    let Some(taker) = self.term(base_of(path), *span) else { continue };
                    (waiting.take(), taker)
                }
                TermKind::Comparison(symbol) => {
                    self.add(symbol, *span, Symbol::Op, None);
                    continue;
                }
                TermKind::Literal(_) | TermKind::String(_) => continue,
            };
            self.object(fields.unwrap_or_default(), taker);
        }
        self.object(waiting.unwrap_or_default(), Taker::Unknown);
    }

    /// Gives what the term is if it takes an object.
    fn term(&mut self, name: &'s str, span: Span) -> Option<Taker<'s>> {
        let is_outer = self.flow.is_none()
            && (self.returns.contains_key(name) || self.frames.contains_key(name));
        if let Some((&key, flow)) = self.keys.get(name).zip(self.flow) {
            self.add(name, span, Symbol::Key(self.file, flow.name.text.clone()), Some(key));
        } else if let Some(&binding) = self.bindings.get(name) {
            self.add(name, span, self.local(), Some(binding));
        } else if is_outer {
            self.outer_name(name, span);
        } else {
            return self.shared_name(name, span);
        }
        None
    }

    /// A name that means the same throughout the file.
    fn shared_name(&mut self, name: &'s str, span: Span) -> Option<Taker<'s>> {
        match self.declarations.find(self.file, name) {
            Some((owner, Declared::Flow(flow))) => {
                self.add(name, span, Symbol::Flow(owner), Some(flow.name.span));
                return Some(Taker::Flow(owner, flow));
            }
            Some((owner, Declared::Input { span: input, .. })) => {
                self.add(name, span, Symbol::Global(owner), Some(input))
            }
            None if Shuffle::named(name).is_some() => self.add(name, span, Symbol::Op, None),
            None if name == SCAN || Operation::named(name).is_some() => {
                self.add(name, span, Symbol::Op, None);
                return Some(Taker::Op(name));
            }
            None => {}
        }
        None
    }

    fn object(&mut self, fields: &'s [Field], taker: Taker<'s>) {
        let is_scan = matches!(taker, Taker::Op(SCAN));
        let step = fields.iter().filter(|_| is_scan).find_map(|field| match &field.value.value {
            Value::Name(name) if field.key.text == "flow" => {
                self.declarations.flow(self.file, name)
            }
            _ => None,
        });
        for Field { key: Word { text, span }, value } in fields {
            let taker = match step {
                Some((owner, flow)) if !SCAN_KEYS.contains(&&**text) => Taker::Flow(owner, flow),
                _ => taker,
            };
            match taker {
                Taker::Flow(owner, flow) if (self.is_wanted)(text, *span) => {
                    let key = flow.keys.iter().find(|key| key.name.text == *text);
                    self.add(
                        text,
                        *span,
                        Symbol::Key(owner, flow.name.text.clone()),
                        key.map(|it| it.name.span),
                    );
                }
                Taker::Op(op) => self.add(text, *span, Symbol::OpKey(op.to_owned()), None),
                Taker::Flow(..) | Taker::Unknown => {}
            }
            self.word(value, is_scan || !matches!(taker, Taker::Op(_)));
        }
    }

    /// A key's value. An op's own words, such as a rounding, name nothing.
    fn word(&mut self, Spanned { value, span }: &'s Spanned<Value>, can_name: bool) {
        match value {
            Value::Name(path) if self.keys.contains_key(base_of(path)) => {
                _ = self.term(base_of(path), *span)
            }
            Value::Name(path) if can_name => _ = self.shared_name(base_of(path), *span),
            Value::Sequence(items) => items.iter().for_each(|item| self.word(item, false)),
            _ => {}
        }
    }
}
