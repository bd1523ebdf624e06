//! The names that hold throughout a file: its own, and those that its libraries give it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use super::Checker;
use crate::diagnostic::Problem;
use crate::library::carrier_of;
use crate::syntax::{Body, Definition, Input, Item, ItemKind, Span};
use crate::vocabulary::is_reserved;

#[derive(Default)]
pub struct Names<'a> {
    /// Positions among the definitions. No value of the file may take one of these names.
    pub flows: BTreeMap<&'a str, usize>,
    /// The flows of the libraries that it uses. A value hides one, as it hides `gt`.
    pub helpers: BTreeMap<&'a str, usize>,
    /// Positions in [`Module::inputs`](crate::routine::Module::inputs).
    pub inputs: BTreeMap<&'a str, usize>,
}

impl Names<'_> {
    /// The definition that a call of this name means.
    pub fn flow(&self, name: &str) -> Option<usize> {
        self.flows.get(name).or_else(|| self.helpers.get(name)).copied()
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

    fn declare_file(&mut self, items: &'a [Item], counted: &mut Vec<&'a Input>) {
        let mut inputs = Vec::new();
        for item in items {
            match &item.value {
                ItemKind::Definition(definition) => self.declare_flow(definition),
                ItemKind::Input(input) if self.file == 0 => inputs.push(input),
                ItemKind::Broken(broken) => {
                    self.doubtful.extend(broken.names.iter().map(String::as_str))
                }
                _ => {}
            }
        }
        let mut last = BTreeMap::new();
        for (position, Input { name, .. }) in inputs.iter().enumerate() {
            if last.insert(&name.text, position).is_some() {
                self.report.add(name.span, Problem::Redeclaration { name: name.text.clone() });
            }
        }
        for (position, &input) in inputs.iter().enumerate() {
            if last[&input.name.text] == position {
                self.names[self.file].inputs.insert(&input.name.text, counted.len());
                counted.push(input);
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

    /// Gives the file the flows of each library that it names itself.
    fn import(&mut self, file: usize) {
        let mut seen = HashSet::from([file]);
        for &(library, span) in &self.units[file].uses {
            if seen.insert(library) && self.spend(self.names[library].flows.len(), span) {
                let flows = self.names[library].flows.clone().into_iter();
                for (name, definition) in flows.filter(|(name, _)| !is_private(name)) {
                    self.import_flow(file, name, definition, span);
                }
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
    pub(super) fn library(&mut self, items: &[Item]) {
        for item in items {
            match &item.value {
                ItemKind::Directive(field) => self.library_directive(field),
                ItemKind::Definition(Definition { body: Body::Flow(_), .. })
                | ItemKind::Use(_)
                | ItemKind::Broken(_) => {}
                _ => self.report.add(item.span, Problem::NotForLibrary),
            }
        }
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
