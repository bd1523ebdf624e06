//! `mnc build --emit hw`.

use std::path::Path;

use mnc_codegen::Build;
use mnc_graph::{Counted, Failure, Parameter, Program, Source, Tensor, Wire};
use mnc_host::Inputs;
use mnc_hw::Folder;
use mnc_ops::shape::{UNKNOWN, admits};

use super::install::Installation;
use super::{HardwareFlags, Shaped, state};
use crate::hints;

/// Writes the folder. An input that has a value gives its shape, and goes into the testbench.
pub fn build(
    flags: &HardwareFlags,
    program: &Program,
    build: &Build,
    inputs: &Inputs,
    path: &Path,
    verifies: bool,
) -> Result<(), Failure> {
    let (mut settings, step) = (flags.settings(program)?, only_step(program)?);
    let flow = &program.flows[step];
    let wires = &program.plan.steps[step].arguments;
    let values = Vec::from_iter(wires.iter().map(|&wire| value(program, inputs, wire)));
    let shapes =
        flow.parameters.iter().zip(&values).map(|(parameter, value)| shape(parameter, value));
    let shaped = Shaped::new(flow, shapes.collect::<Result<_, _>>()?, build);
    settings.states = state::states(&flags.hw_state, &shaped.flow, &values, &settings.kept)?;
    let kept =
        flow.parameters.iter().filter(|parameter| settings.kept.contains(&parameter.name)).count();
    if kept > 0 && kept + settings.states.len() == flow.parameters.len() {
        return Err(Failure::Usage("--hw-keep: one input must be left to start each run".into()));
    }
    let mut circuit = shaped.circuit(&settings)?;
    circuit.advise(&settings, |other| shaped.circuit(other).ok());

    let given = shaped.flow.parameters.iter().zip(&values).map(|(parameter, value)| {
        let breach = parameter.promise.broken_by(value.as_ref()?);
        let note = breach.map(|breach| {
            format!("note: the testbench draws '{}', whose value {breach}\n", parameter.name)
        });
        note.inspect(|note| crate::print_aside(note)).map_or(value.as_ref(), |_| None)
    });
    let runs = shaped.runs(&circuit, &given.collect::<Vec<_>>())?;
    let folder = Folder::new(&circuit, &runs, flags.simulator());
    let installation = Installation::plan(path, &folder.files)?;
    let [answered, refused] = runs.counts();
    if verifies && answered == 0 {
        return Err(Failure::Usage(
            "--verify got no answer from any sample; give inputs, or a narrower --range".into(),
        ));
    }
    // A circuit that fails its check must not replace a good one.
    verifies.then(|| folder.check()).transpose()?;
    installation.write()?;
    crate::print(circuit.to_string())?;
    if !verifies {
        return Ok(());
    }
    crate::print(format!(
        "verify: PASS: the circuit under {} and the interpreter agree exactly on {} in {}, and \
         it refuses {refused} more as it should\n",
        folder.simulator().name(),
        Counted(circuit.outputs.len(), "output"),
        Counted(answered, "run"),
    ))
}

/// The step that the circuit is for.
fn only_step(program: &Program) -> Result<usize, Failure> {
    let steps = &program.plan.steps;
    if let Some(step) = steps.iter().position(|step| step.is_part || step.passes > 1) {
        return Err(Failure::Unsupported(format!(
            "'{}' takes several steps of the host, and a circuit is one flow\n{}",
            steps[step].name, program.flows[step].place.excerpt
        )));
    }
    let gives_results = |&step: &usize| steps[step].is_listed() && !steps[step].returns.is_empty();
    match Vec::from_iter((0..steps.len()).filter(gives_results))[..] {
        [only] => Ok(only),
        [] => Err(Failure::Usage("the program has no flow that returns a value".into())),
        ref several => Err(Failure::Usage(format!(
            "a circuit is one flow; choose among '{}' with --flow NAME",
            Vec::from_iter(several.iter().map(|&step| &*steps[step].name)).join("', '")
        ))),
    }
}

/// Only the testbench sees it, so the interpreter may compute it.
fn value(program: &Program, inputs: &Inputs, wire: Wire) -> Option<Tensor> {
    let Wire::Input(input) = wire else { return None };
    match (&inputs.values[input], &program.plan.inputs[input].default) {
        (None, &Some(Source::Initializer(step))) => {
            hints::construct_by_interpreter(program, step).ok()?.pop()
        }
        (value, _) => value.clone(),
    }
}

fn shape(parameter: &Parameter, value: &Option<Tensor>) -> Result<Vec<i64>, Failure> {
    let (name, promised) = (&parameter.name, parameter.promise.shape.as_deref());
    let whole = promised.filter(|shape| !shape.contains(&UNKNOWN));
    let found = value.as_ref().map(Tensor::shape);
    let found = found.filter(|found| promised.is_none_or(|promised| admits(promised, found)));
    whole.or(found).map(<[i64]>::to_vec).ok_or_else(|| {
        Failure::Usage(format!(
            "a circuit needs every length of '{name}'; give them as in --shape {name}=1x64"
        ))
    })
}
