//! Which flows run, and where each parameter and each `out::` takes its value from.

use std::collections::{HashMap, HashSet};

use crate::cycle;
use crate::diagnostic::{Problem, Report};
use crate::routine::{Instruction, Module, Routine};
use crate::syntax::{Item, ItemKind, Word};

pub struct Wiring<'m> {
    /// In definition order.
    pub flows: Vec<&'m Routine>,
    /// The first of `flows` that returns each name, and where in its list.
    producers: HashMap<&'m str, (usize, usize)>,
    /// Positions in [`Module::inputs`].
    inputs: HashMap<&'m str, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Return {
        flow: usize,
        position: usize,
    },
    Declared(usize),
    /// Only the caller of the program can give it.
    Undeclared,
}

impl<'m> Wiring<'m> {
    pub fn new(module: &'m Module, flows: Vec<&'m Routine>) -> Self {
        let mut producers = HashMap::new();
        for (flow, routine) in flows.iter().enumerate() {
            for (position, (name, _)) in routine.returns.iter().enumerate() {
                producers.entry(name.text.as_str()).or_insert((flow, position));
            }
        }
        let inputs =
            module.inputs.iter().zip(0..).map(|(input, at)| (input.name.text.as_str(), at));
        Wiring { flows, producers, inputs: inputs.collect() }
    }

    /// What a name means to a parameter of the flow `reader`, or with `None` to an `out::`.
    pub fn supply(&self, name: &str, reader: Option<usize>) -> Supply {
        match self.producers.get(name) {
            Some(&(flow, position)) if Some(flow) != reader => Supply::Return { flow, position },
            _ => self.inputs.get(name).map_or(Supply::Undeclared, |&input| Supply::Declared(input)),
        }
    }

    /// Whether the name is the return of a flow that only the `whole` run has. Such a return still
    /// hides an input of its name.
    pub fn skips(&self, name: &str, whole: Option<&Wiring>) -> bool {
        !self.producers.contains_key(name)
            && whole.is_some_and(|whole| whole.producers.contains_key(name))
    }

    /// For each parameter of the flow, the `in::` name that it is wired to, if it is.
    pub fn declared_inputs(&self, flow: usize) -> Vec<Option<usize>> {
        let input = |name: &Word| match self.supply(&name.text, Some(flow)) {
            Supply::Declared(input) => Some(input),
            _ => None,
        };
        self.flows[flow].parameters.iter().map(input).collect()
    }

    /// The `in::` names that a flow takes or reads, or an `out::` writes. They may repeat.
    pub fn used_inputs(&self, module: &Module) -> Vec<usize> {
        let taken = (0..self.flows.len()).flat_map(|flow| self.declared_inputs(flow)).flatten();
        let instructions = module.routines.iter().flat_map(|routine| &routine.instructions);
        let read = instructions.filter_map(|instruction| match instruction {
            Instruction::Input { input, .. } => Some(*input),
            _ => None,
        });
        let tensors = module.data.outputs.iter().filter(|output| output.frame.is_none());
        let written = tensors.filter_map(|output| match self.supply(&output.name, None) {
            Supply::Declared(input) => Some(input),
            _ => None,
        });
        taken.chain(read).chain(written).collect()
    }

    /// Reports what keeps the flows from running together.
    pub fn check(&self, module: &Module, items: &[Item], report: &mut Report) {
        let errors = report.errors();
        for (flow, routine) in self.flows.iter().enumerate() {
            for (name, _) in &routine.returns {
                if let Supply::Return { flow: first, .. } = self.supply(&name.text, Some(flow)) {
                    let first = self.flows[first].name.text.clone();
                    report.add(name.span, Problem::TwoProducers { name: name.text.clone(), first });
                }
            }
        }
        if report.errors() == errors {
            self.check_order(report);
        }

        let helpers =
            Wiring::new(module, module.own_flows().iter().filter(|flow| flow.is_helper).collect());
        let frames: HashSet<&str> = items
            .iter()
            .filter_map(|item| match &item.value {
                ItemKind::Frame(frame) => Some(frame.name.text.as_str()),
                _ => None,
            })
            .collect();
        for item in items {
            let name = match &item.value {
                ItemKind::Output(output) => &output.name,
                ItemKind::Profile(name) => name,
                _ => continue,
            };
            if let Supply::Undeclared = self.supply(&name.text, None)
                && let Supply::Return { flow, .. } = helpers.supply(&name.text, None)
                && !frames.contains(name.text.as_str())
            {
                let flow = helpers.flows[flow].name.text.clone();
                report.add(name.span, Problem::NotProduced { name: name.text.clone(), flow });
            }
        }
    }

    fn check_order(&self, report: &mut Report) {
        let waits = |(reader, routine): (usize, &&Routine)| {
            let producer = |name: &Word| match self.supply(&name.text, Some(reader)) {
                Supply::Return { flow, .. } => Some((flow, name.span)),
                _ => None,
            };
            routine.parameters.iter().filter_map(producer).collect()
        };
        let edges: Vec<Vec<_>> = self.flows.iter().enumerate().map(waits).collect();
        if let Some(path) = cycle::find(&edges) {
            let cycle =
                cycle::describe(path.iter().map(|&(flow, _)| self.flows[flow].name.text.as_str()));
            report.add(path[0].1, Problem::FlowCycle { cycle });
        }
    }
}
