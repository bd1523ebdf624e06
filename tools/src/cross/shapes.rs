//! Gives every parameter its whole shape, as freestanding code needs.

use std::collections::HashMap;
use std::slice;

use mnc_codegen::Build;
use mnc_graph::{Failure, Program, Promise, Source, Wire};
use mnc_host::{InputFlags, Inputs};
use mnc_lowering::Options;
use mnc_lowering::native::Signature;
use mnc_ops::shape::{Shown, UNKNOWN, admits};

/// Whether any of the shape is left to be found.
pub fn is_open(promise: &Promise) -> bool {
    promise.shape.as_ref().is_none_or(|shape| shape.contains(&UNKNOWN))
}

/// A parameter that `--shape` leaves open takes the shape of its value, or of the return that is
/// wired to it. Gives a note for each shape that came from a value.
pub fn settle_shapes(
    program: &mut Program,
    inputs: &mut Inputs,
    flags: &InputFlags,
    options: &Options,
) -> Result<Vec<String>, Failure> {
    forget_unfitting_defaults(program, inputs, flags);
    let (mut signatures, mut notes) = (HashMap::new(), Vec::new());
    let mut waiting = Vec::from_iter(0..program.flows.len());
    waiting.retain(|&step| !program.flows[step].is_internal);
    while !waiting.is_empty() {
        let (ready, later): (Vec<usize>, _) = waiting.iter().partition(|&&step| {
            let waits =
                |wire: &Wire| matches!(wire, Wire::Return { step, .. } if waiting.contains(step));
            !program.plan.steps[step].arguments.iter().any(waits)
        });
        for step in ready {
            for position in 0..program.flows[step].parameters.len() {
                let mut settler = Settler { program, inputs, options, signatures: &mut signatures };
                notes.extend(settler.settle(step, position)?);
            }
        }
        waiting = later;
    }
    Ok(notes)
}

/// The object applies no default, so one of another shape than `--shape` says is no fault.
fn forget_unfitting_defaults(program: &Program, inputs: &mut Inputs, flags: &InputFlags) {
    for (input, value) in program.plan.inputs.iter().zip(&mut inputs.values) {
        let start = format!("{}=", input.name);
        let is_given = flags.json_file.is_some()
            || flags.assignments.iter().any(|text| text.starts_with(&start));
        if let Some(promised) = input.promise.shape.as_ref().filter(|_| !is_given) {
            value.take_if(|value| !admits(promised, value.shape()));
        }
    }
}

struct Settler<'a> {
    program: &'a mut Program,
    inputs: &'a Inputs,
    options: &'a Options,
    /// By step, for those whose returns have been asked about.
    signatures: &'a mut HashMap<usize, Signature>,
}

impl Settler<'_> {
    fn settle(&mut self, step: usize, position: usize) -> Result<Option<String>, Failure> {
        let parameter = self.program.flows[step].parameters[position].clone();
        let (name, promised) = (&parameter.name, parameter.promise.shape.as_deref());
        if !is_open(&parameter.promise) {
            return Ok(None);
        }
        let wire = self.program.plan.steps[step].arguments[position];
        let found = self.shape_on(wire)?;
        let shape = found.filter(|found| promised.is_none_or(|promised| admits(promised, found)));
        let shape = shape.ok_or_else(|| {
            Failure::Usage(format!(
                "--triple needs every length of '{name}'; give them as in --shape {name}=1x64"
            ))
        })?;
        let Wire::Input(input) = wire else {
            self.program.flows[step].parameters[position].promise.shape = Some(shape);
            return Ok(None);
        };
        let name = self.program.plan.inputs[input].name.clone();
        self.program.promise(&name, |promise| promise.shape = Some(shape.clone()));
        Ok(Some(format!("'{name}' takes the shape of its value, {}", Shown(&shape))))
    }

    fn shape_on(&mut self, wire: Wire) -> Result<Option<Vec<i64>>, Failure> {
        Ok(match wire {
            Wire::Return { step, position } => Some(self.returned_shape(step, position)?),
            Wire::Input(input) => {
                match (&self.inputs.values[input], &self.program.plan.inputs[input].default) {
                    (Some(value), _) => Some(value.shape().to_vec()),
                    (None, &Some(Source::Initializer(step))) => self.returned_shape(step, 0).ok(),
                    (None, _) => None,
                }
            }
        })
    }

    fn returned_shape(&mut self, step: usize, position: usize) -> Result<Vec<i64>, Failure> {
        if !self.signatures.contains_key(&step) {
            let flows = slice::from_ref(&self.program.flows[step]);
            let build =
                Build { flows, overflow: self.program.plan.overflow, options: self.options };
            self.signatures.extend([step].into_iter().zip(build.signatures()?));
        }
        Ok(self.signatures[&step].outputs[position].shape.clone())
    }
}
