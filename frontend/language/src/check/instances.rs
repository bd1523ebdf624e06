//! Which routines a program needs. A library's flow is checked when a call first asks for it, so
//! that its messages can show that call.

use std::collections::{HashMap, HashSet};

use super::Checker;
use crate::routine::Routine;
use crate::syntax::Span;
use crate::trail::Trail;

/// What one routine is made from.
#[derive(Clone)]
pub struct Instance {
    pub definition: usize,
    /// The first calls that asked for it.
    trail: Trail,
}

#[derive(Default)]
pub struct Instances {
    /// By position in [`Module::routines`](crate::routine::Module::routines).
    all: Vec<Instance>,
    positions: HashMap<usize, usize>,
}

impl Instances {
    fn position(&mut self, instance: Instance) -> usize {
        *self.positions.entry(instance.definition).or_insert_with(|| {
            self.all.push(instance);
            self.all.len() - 1
        })
    }
}

impl Checker<'_> {
    /// They come first, so that each has the position of its definition.
    pub(super) fn instantiate_own_flows(&mut self) {
        for definition in 0..self.own {
            self.instances.position(Instance { definition, trail: Trail::default() });
        }
    }

    /// The position of the routine that the call at `span` runs. It may not be checked yet.
    pub(super) fn instantiate(&mut self, definition: usize, span: Span) -> usize {
        self.instances.position(Instance { definition, trail: self.report.trail.entering(span) })
    }

    pub(super) fn routines(&mut self) -> Vec<Routine> {
        let mut routines = Vec::new();
        self.check_waiting(&mut routines);
        // The rest never runs. It is checked for the mistakes that it would have at any scale.
        self.scale = None;
        let called: HashSet<_> = self.instances.all.iter().map(|it| it.definition).collect();
        for definition in (self.own..self.definitions.len()).filter(|it| !called.contains(it)) {
            let file = self.source.file(self.definitions[definition].name.span);
            if self.units[file].path.is_some() {
                self.instances.position(Instance { definition, trail: Trail::default() });
            }
        }
        self.check_waiting(&mut routines);
        routines
    }

    fn check_waiting(&mut self, routines: &mut Vec<Routine>) {
        while let Some(instance) = self.instances.all.get(routines.len()).cloned() {
            self.file = self.source.file(self.definitions[instance.definition].name.span);
            self.report.trail = instance.trail;
            let mut routine = self.definition(&instance);
            routine.definition = Some(instance.definition);
            (routine.is_helper, routine.shows_calls) = (self.file > 0, self.file > 0);
            routines.push(routine);
        }
        (self.file, self.report.trail) = (0, Trail::default());
    }
}
