//! Applies `--shape`, `--range`, `--freeze` and the source's declarations to a program.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;

use crate::{NodeKind, Program, Promise, Source, Tensor, Wire};

impl Program {
    /// Amends what is promised of an input or, failing that, of a parameter that takes another
    /// flow's return. Gives false if there is neither of this name.
    pub fn promise(&mut self, name: &str, amend: impl FnMut(&mut Promise)) -> bool {
        let input = self.plan.inputs.iter().position(|input| input.name == name);
        let mut promises =
            Vec::from_iter(input.map(|position| &mut self.plan.inputs[position].promise));
        for (step, flow) in self.plan.steps.iter().zip(&mut self.flows) {
            let parameters = step.arguments.iter().zip(&mut flow.parameters);
            promises.extend(parameters.filter_map(|(&wire, parameter)| {
                let is_meant =
                    input.map_or(parameter.name == name, |input| wire == Wire::Input(input));
                is_meant.then_some(&mut parameter.promise)
            }));
        }
        promises.into_iter().map(amend).count() > 0
    }

    /// Gives each promise to the value on its wire, and to every parameter that takes that value.
    pub fn declare(&mut self, promises: Vec<(Wire, &Promise)>) {
        for &(wire, promise) in &promises {
            match wire {
                Wire::Input(input) => self.plan.inputs[input].promise = promise.clone(),
                Wire::Return { step, position } => {
                    self.plan.steps[step].promises.push((position, promise.clone()));
                }
            }
        }
        let promises: HashMap<_, _> = promises.into_iter().collect();
        for (step, flow) in self.plan.steps.iter().zip(&mut self.flows) {
            for (wire, parameter) in step.arguments.iter().zip(&mut flow.parameters) {
                if let Some(&promise) = promises.get(wire) {
                    // The flows of a fit know some shapes of their own.
                    parameter.promise = promise.and(&parameter.promise).unwrap_or(promise.clone());
                }
            }
        }
    }

    /// Makes the input at each of these positions in the plan a constant of every flow that takes it.
    pub fn freeze(&mut self, values: impl IntoIterator<Item = (usize, Tensor)>) {
        let is_written = self.plan.read_by_host();
        let mut frozen = vec![None; self.plan.inputs.len()];
        for (input, value) in values {
            let entry = &mut self.plan.inputs[input];
            (entry.is_frozen, entry.is_needed) = (true, is_written[input]);
            entry.default = is_written[input].then(|| Source::Literal(value.clone()));
            frozen[input] = Some(Arc::new(value));
        }
        for (step, flow) in self.plan.steps.iter_mut().zip(&mut self.flows) {
            let (arguments, parameters) = (take(&mut step.arguments), take(&mut flow.parameters));
            let mut kinds = Vec::new();
            for (wire, parameter) in arguments.into_iter().zip(parameters) {
                kinds.push(
                    if let Wire::Input(input) = wire
                        && let Some(value) = &frozen[input]
                    {
                        NodeKind::Literal(Arc::clone(value))
                    } else {
                        step.arguments.push(wire);
                        flow.parameters.push(parameter);
                        NodeKind::Parameter(flow.parameters.len() - 1)
                    },
                );
            }
            for node in &mut flow.nodes {
                if let NodeKind::Parameter(position) = node.kind {
                    node.kind = kinds[position].clone();
                }
            }
        }
    }
}
