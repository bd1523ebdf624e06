//! What the steps of a run returned, and how a wire finds its value among them.

use mnc_graph::{Failure, Plan, Source, Tensor, Wire};
use serde::{Deserialize, Serialize};

use crate::inputs::{Inputs, field};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    /// By position in [`Plan::steps`]. `None` is an internal step that did not run, or refused.
    pub steps: Vec<Option<Vec<Tensor>>>,
    /// The dotted paths into what an initializer gave, each with its position in [`Plan::inputs`].
    pub fields: Vec<(usize, Tensor)>,
    /// Why the values of the top-level `return(...)` statements could not be computed.
    pub unprinted: Option<String>,
    /// About the configurations of fits that have failed or stalled.
    pub notes: Vec<String>,
}

/// Two targets agree if their values do, however each words a refusal.
impl PartialEq for Results {
    fn eq(&self, other: &Self) -> bool {
        self.steps == other.steps
    }
}

impl Results {
    /// The value that a wire carries, if it exists yet.
    pub fn value<'a>(&'a self, plan: &Plan, inputs: &'a Inputs, wire: Wire) -> Option<&'a Tensor> {
        let returned = |step: usize, position: usize| self.steps[step].as_ref()?.get(position);
        match wire {
            Wire::Return { step, position } => returned(step, position),
            Wire::Input(input) => match (inputs.get(input), &plan.inputs[input].default) {
                (None, Some(Source::Initializer(step))) => returned(*step, 0),
                (None, _) => {
                    self.fields.iter().find(|(at, _)| *at == input).map(|(_, field)| field)
                }
                (value, _) => value,
            },
        }
    }

    /// The dotted paths that had to wait for an initializer, each with its input's position.
    pub(crate) fn late_fields(
        &self,
        plan: &Plan,
        inputs: &Inputs,
    ) -> Result<Vec<(usize, Tensor)>, Failure> {
        let mut fields = Vec::new();
        for (position, input) in plan.inputs.iter().enumerate() {
            if let Some(Source::Field { input: base, path }) = &input.default
                && input.is_needed
                && inputs.get(position).is_none()
            {
                let matrix = self.value(plan, inputs, Wire::Input(*base));
                fields.push((position, field(input, &plan.inputs[*base], matrix, path)?));
            }
        }
        Ok(fields)
    }
}
