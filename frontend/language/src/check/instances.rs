//! Which routines a program needs: one for each flow and set of values of its keys. Each is
//! checked when a call first asks for it, so that its messages can show that call.

use std::collections::HashMap;

use super::Checker;
use super::keys::{Held, Object};
use crate::routine::Routine;
use crate::syntax::{Fallback, Span};
use crate::trail::Trail;

/// About how many bytes of a flow's text take as long to check as one step takes to expand.
const BYTES_PER_STEP: usize = 4;

/// What one routine is made from.
#[derive(Clone)]
pub struct Instance {
    pub definition: usize,
    /// One for each of the definition's keys.
    pub keys: Vec<Held>,
    /// The first calls that asked for it.
    trail: Trail,
}

#[derive(Default)]
pub struct Instances {
    /// By position in [`Module::routines`](crate::routine::Module::routines).
    all: Vec<Instance>,
    /// By definition and the fingerprint of the keys.
    positions: HashMap<(usize, String), usize>,
    /// The first of each definition.
    first: HashMap<usize, usize>,
}

impl Checker<'_> {
    /// Each with its defaults. They come first, so that each has the position of its definition.
    pub(super) fn instantiate_own_flows(&mut self) {
        for definition in 0..self.own {
            let keys = self.arguments(self.definitions[definition], &Object::default(), None);
            self.position(Instance { definition, keys, trail: Trail::default() });
        }
    }

    /// The position of the routine that the call at `span` runs. It may not be checked yet.
    pub(super) fn instantiate(&mut self, definition: usize, object: &Object, span: Span) -> usize {
        let mut keys = self.arguments(self.definitions[definition], object, Some(span));
        if !self.spend(0, span) {
            if let Some(&first) = self.instances.first.get(&definition) {
                return first;
            }
            keys = self.unknown_keys_of(definition);
        }
        let next = self.instances.all.len();
        let position =
            self.position(Instance { definition, keys, trail: self.report.trail.entering(span) });
        if position == next && self.instances.first[&definition] != position {
            self.spend(self.sizes[definition] / BYTES_PER_STEP, span);
        }
        position
    }

    pub(super) fn definition_of(&self, routine: usize) -> usize {
        self.instances.all[routine].definition
    }

    fn unknown_keys_of(&self, definition: usize) -> Vec<Held> {
        vec![Held::Unknown; self.definitions[definition].keys.len()]
    }

    fn position(&mut self, instance: Instance) -> usize {
        let Instances { all, positions, first } = &mut self.instances;
        let mut fingerprint = String::new();
        instance.keys.iter().for_each(|held| held.fingerprint(self.source, &mut fingerprint));
        *positions.entry((instance.definition, fingerprint)).or_insert_with(|| {
            first.entry(instance.definition).or_insert(all.len());
            all.push(instance);
            all.len() - 1
        })
    }

    pub(super) fn routines(&mut self) -> Vec<Routine> {
        let mut routines = Vec::new();
        self.check_waiting(&mut routines);
        // The rest never runs. It is checked for the mistakes that it would have at any scale.
        self.scale = None;
        for definition in self.own..self.definitions.len() {
            let file = self.source.file(self.definitions[definition].name.span);
            if self.units[file].path.is_some() && !self.instances.first.contains_key(&definition) {
                let keys = self.unknown_keys_of(definition);
                self.position(Instance { definition, keys, trail: Trail::default() });
            }
        }
        self.check_waiting(&mut routines);
        routines
    }

    fn check_waiting(&mut self, routines: &mut Vec<Routine>) {
        while let Some(instance) = self.instances.all.get(routines.len()).cloned() {
            let definition = self.definitions[instance.definition];
            self.file = self.source.file(definition.name.span);
            self.report.trail = instance.trail;
            let required = definition.keys.iter().find(|key| key.fallback == Fallback::Required);
            routines.push(Routine {
                definition: Some(instance.definition),
                required_key: required.map(|key| key.name.clone()),
                is_helper: routines.len() >= self.own,
                shows_calls: self.is_like_op(instance.definition),
                ..self.definition(&instance)
            });
        }
        (self.file, self.report.trail) = (0, Trail::default());
    }

    /// Whether the flow is a library's or has keys. Maned's own rules for calls hold for the others.
    pub(super) fn is_like_op(&self, definition: usize) -> bool {
        definition >= self.own || !self.definitions[definition].keys.is_empty()
    }
}
