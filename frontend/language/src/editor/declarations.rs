//! The declarations that the checker has found each file to see, by name.

use std::collections::BTreeMap;

use crate::script::Script;
use crate::syntax::{Definition, ItemKind, Span};

#[derive(Clone, Copy)]
pub enum Declared<'s> {
    Flow(&'s Definition),
    Input { span: Span, is_constant: bool },
}

/// For each unit: what a name means there, and which file declares that.
pub struct Declarations<'s>(Vec<BTreeMap<&'s str, (usize, Declared<'s>)>>);

impl<'s> Declarations<'s> {
    pub fn of(script: &'s Script) -> Self {
        let entry = |&span: &Span| {
            let file = script.source.file(span);
            let (name, declared) = match script.item_at(file, span.start)? {
                ItemKind::Definition(flow) => (&flow.name, Declared::Flow(flow)),
                ItemKind::Input(input) => {
                    (&input.name, Declared::Input { span, is_constant: input.is_constant })
                }
                _ => return None,
            };
            Some((&*name.text, (file, declared)))
        };
        let scope = |spans: &Vec<Span>| spans.iter().filter_map(entry).collect();
        Declarations(script.scopes.iter().map(scope).collect())
    }

    pub fn find(&self, file: usize, name: &str) -> Option<(usize, Declared<'s>)> {
        self.0[file].get(name).copied()
    }

    pub fn flow(&self, file: usize, name: &str) -> Option<(usize, &'s Definition)> {
        match self.find(file, name)? {
            (owner, Declared::Flow(flow)) => Some((owner, flow)),
            _ => None,
        }
    }

    pub fn visible(&self, file: usize) -> impl Iterator<Item = (&'s str, Declared<'s>)> {
        self.0[file].iter().map(|(&name, &(_, declared))| (name, declared))
    }
}
