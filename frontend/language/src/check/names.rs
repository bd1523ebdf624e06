//! The names that hold throughout a file: its own, and those that its libraries give it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use super::Checker;
use super::constants::whole_file;
use crate::diagnostic::Problem;
use crate::library::carrier_of;
use crate::source::bytes;
use crate::syntax::{Body, Definition, Input, InputValue, Item, ItemKind, Span, Word};
use crate::vocabulary::is_reserved;

#[derive(Default)]
pub struct Names<'a> {
    /// Positions among the definitions. No value of the file may take one of these names.
    pub flows: BTreeMap<&'a str, usize>,
    /// The flows of the libraries that it uses. A value hides one, as it hides `gt`.
    pub helpers: BTreeMap<&'a str, usize>,
    /// Its `in::` and `const::` names.
    pub globals: BTreeMap<&'a str, Global>,
    /// The constants of the libraries that it uses. All its own names hide them.
    pub constants: BTreeMap<&'a str, Global>,
}

/// For each unit, where each name that it can use is declared.
pub type Scopes = Vec<Vec<Span>>;

#[derive(Clone, Copy)]
pub enum Global {
    /// A position in [`Module::inputs`](crate::routine::Module::inputs).
    Input(usize),
    /// A position among the files that are brought in whole.
    Archive(usize),
    /// Two libraries give the name.
    Ambiguous,
}

impl Names<'_> {
    /// The definition that a call of this name means.
    pub fn flow(&self, name: &str) -> Option<usize> {
        self.flows.get(name).or_else(|| self.helpers.get(name)).copied()
    }

    pub fn global(&self, name: &str) -> Option<Global> {
        let of_library = || self.constants.get(name).filter(|_| self.flow(name).is_none());
        self.globals.get(name).or_else(of_library).copied()
    }

    /// The input that the file itself declares under this name.
    pub fn input(&self, name: &str) -> Option<usize> {
        if let Global::Input(input) = self.globals.get(name)? { Some(*input) } else { None }
    }
}

fn is_private(name: &str) -> bool {
    name.starts_with('_')
}

impl<'a> Checker<'a> {
    /// Collects the names of every file, and gives the inputs that count.
    pub(super) fn declare(&mut self) -> Vec<&'a Input> {
        let mut inputs = Vec::new();
        for (file, unit) in self.units.iter().enumerate() {
            self.names.push(Names::default());
            self.file = file;
            self.declare_file(&unit.items, &mut inputs);
        }
        (0..self.units.len()).for_each(|file| self.import(file));
        self.file = 0;
        inputs
    }

    pub(super) fn scopes(&self, inputs: &[&Input]) -> Scopes {
        let scope = |names: &Names| {
            let declaration = |name: &&str| match names.global(name) {
                Some(Global::Input(input)) => Some(inputs[input].name.span),
                Some(Global::Archive(archive)) => Some(self.constants.archive_span(archive)),
                Some(Global::Ambiguous) => None,
                None => Some(self.definitions[names.flow(name)?].name.span),
            };
            let flows = names.flows.keys().chain(names.helpers.keys());
            let values = names.globals.keys().chain(names.constants.keys());
            flows.chain(values).filter_map(declaration).collect()
        };
        self.names.iter().map(scope).collect()
    }

    fn declare_file(&mut self, items: &'a [Item], counted: &mut Vec<&'a Input>) {
        let mut inputs = Vec::new();
        for item in items {
            match &item.value {
                ItemKind::Definition(definition) => {
                    self.declare_flow(definition);
                    self.sizes.push(bytes(item.span).len());
                }
                ItemKind::Input(input) if self.file == 0 || input.is_constant => inputs.push(input),
                ItemKind::Broken(broken) => {
                    self.doubtful.extend(broken.names.iter().map(String::as_str))
                }
                _ => {}
            }
        }
        let mut last = BTreeMap::new();
        for (position, Input { name: Word { text, span }, is_constant, .. }) in
            inputs.iter().enumerate()
        {
            let Some(earlier) = last.insert(text, position) else { continue };
            let name = text.clone();
            let problem = match *is_constant || inputs[earlier].is_constant {
                true => Problem::DuplicateConstant { name },
                false => Problem::Redeclaration { name },
            };
            self.report.add(*span, problem);
        }
        for (position, &input) in inputs.iter().enumerate() {
            if last[&input.name.text] == position {
                let global = self.declare_archive(input).map_or_else(
                    || {
                        counted.push(input);
                        Global::Input(counted.len() - 1)
                    },
                    Global::Archive,
                );
                self.names[self.file].globals.insert(&input.name.text, global);
            }
        }
    }

    fn declare_flow(&mut self, definition: &'a Definition) {
        let (name, position) = (&definition.name, self.definitions.len());
        if is_reserved(&name.text) {
            self.value_name(name, "a flow");
        } else if *self.names[self.file].flows.entry(&name.text).or_insert(position) != position {
            self.report.add(name.span, Problem::DuplicateFlow { name: name.text.clone() });
        }
        self.definitions.push(definition);
        if self.file == 0 {
            self.own += 1;
            self.returns.extend(definition.returns.iter().map(|name| name.text.as_str()));
        }
    }

    /// Gives the file the flows and constants of each library that it names itself.
    fn import(&mut self, file: usize) {
        let mut seen = HashSet::from([file]);
        for &(library, span) in &self.units[file].uses {
            let Names { flows, globals, .. } = &self.names[library];
            if !seen.insert(library) || !self.spend(flows.len() + globals.len(), span) {
                continue;
            }
            let Names { flows, globals, .. } = &self.names[library];
            let (flows, globals) = (flows.clone(), globals.clone());
            for (name, definition) in flows.into_iter().filter(|(name, _)| !is_private(name)) {
                self.import_flow(file, name, definition, span);
            }
            for (name, global) in globals.into_iter().filter(|(name, _)| !is_private(name)) {
                let entry = self.names[file].constants.entry(name);
                entry.and_modify(|earlier| *earlier = Global::Ambiguous).or_insert(global);
            }
        }
    }

    fn import_flow(&mut self, file: usize, name: &'a str, definition: usize, line: Span) {
        let span = |definition: usize| self.definitions[definition].name.span;
        let location = |definition| self.source.location(span(definition));
        let Names { flows, helpers, .. } = &mut self.names[file];
        match (flows.get(name), helpers.entry(name)) {
            (Some(&own), _) => {
                let (name, other) = (name.to_owned(), location(definition));
                self.report.add(span(own), Problem::FlowOfLibrary { name, other });
            }
            (None, Entry::Occupied(earlier)) => {
                let (first, second) = (location(*earlier.get()), location(definition));
                let name = name.to_owned();
                self.report.add(line, Problem::LibrariesClash { name, first, second });
            }
            (None, Entry::Vacant(place)) => drop(place.insert(definition)),
        }
    }

    /// Refuses what only a program may hold.
    pub(super) fn library(&mut self, file: usize) {
        self.file = file;
        let is_weights = |item: &Item| matches!(&item.value, ItemKind::Input(input) if whole_file(input).is_some());
        let has_weights = self.units[file].items.iter().any(is_weights);
        for item in &self.units[file].items {
            match &item.value {
                ItemKind::Directive(field) => self.library_directive(field, has_weights),
                ItemKind::Input(Input { name, is_constant: true, .. }) => {
                    self.value_name(name, "a constant")
                }
                // With no value it only describes a parameter, for when the file runs on its own.
                ItemKind::Input(input)
                    if matches!(&input.value.value,
                        InputValue::Source(source, _) if source.arguments.positional.is_empty()) => {
                }
                // Likewise, with no path it only describes a return.
                ItemKind::Output(output) if output.writer.arguments.positional.is_empty() => {}
                ItemKind::Definition(Definition { body: Body::Flow(_), .. })
                | ItemKind::Use(_)
                | ItemKind::Broken(_) => {}
                _ => self.report.add(item.span, Problem::NotForLibrary),
            }
        }
        self.file = 0;
    }

    /// Why this file cannot call a flow of this name, if some library has one.
    pub(super) fn out_of_reach(&self, name: &str) -> Option<Problem> {
        let owner = (1..self.names.len()).find(|&file| self.names[file].flows.contains_key(name));
        let own_file = owner.filter(|&file| self.units[file].path.is_some());
        let library = own_file.map(|file| self.source.name(file).to_string());
        let library = library.or_else(|| Some(format!("std::{}", carrier_of(name)?)))?;
        let name = name.to_owned();
        Some(match is_private(&name) {
            true => Problem::PrivateFlow { name, library },
            false => Problem::UnusedLibrary { name, library },
        })
    }
}
