//! Applies `--shape`, `--range` and `--freeze` to a program.

use std::sync::Arc;

use crate::{NodeKind, Program, Promise, Source, Tensor, Wire};

impl Program {
    /// Amends what is promised of an input or, failing that, of a parameter that takes another
    /// flow's return. Gives false if there is neither of this name.
    pub fn promise(&mut self, name: &str, amend: impl Fn(&mut Promise)) -> bool {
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

    /// Makes the input at this position in the plan a constant of every flow that takes it.
    pub fn freeze(&mut self, input: usize, value: Tensor) {
        let is_written = self.plan.host_reads(input);
        let entry = &mut self.plan.inputs[input];
        (entry.is_frozen, entry.is_needed) = (true, is_written);
        entry.default = is_written.then(|| Source::Literal(value.clone()));
        let value = Arc::new(value);
        for (step, flow) in self.plan.steps.iter_mut().zip(&mut self.flows) {
            while let Some(frozen) =
                step.arguments.iter().position(|&wire| wire == Wire::Input(input))
            {
                step.arguments.remove(frozen);
                flow.parameters.remove(frozen);
                for node in &mut flow.nodes {
                    match &mut node.kind {
                        NodeKind::Parameter(position) if *position > frozen => *position -= 1,
                        NodeKind::Parameter(position) if *position == frozen => {
                            node.kind = NodeKind::Literal(Arc::clone(&value));
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
