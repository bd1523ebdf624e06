//! The inputs that a build reads: those that it freezes, verifies on or takes shapes from.

use std::path::Path;

use mnc_graph::{Failure, Input, Program, Source};
use mnc_host::Inputs;

use super::{Arguments, Emit};
use crate::verify::samples;
use crate::{cross, hints};

/// Freezes what is to be frozen, and gives the inputs to verify on.
pub fn settle(arguments: &Arguments, program: &mut Program) -> Result<Inputs, Failure> {
    let hints = &arguments.program.hints;
    let mut plan = program.plan.clone();
    // A file that is not there yet is no fault of the build's, unless it is to be frozen.
    let is_missing = |path: &str| !Path::new(path).exists() && !program.plan.makes(path);
    let is_absent = |input: &&mut Input| {
        !hints.freezes(input)
            && matches!(&input.default, Some(Source::File(path)) if is_missing(path))
    };
    plan.inputs.iter_mut().filter(is_absent).for_each(|input| input.default = None);
    let takes_inputs = arguments.verify || matches!(arguments.emit, Emit::Mnpk | Emit::Hw);
    let gives_shape = |input: &Input| arguments.triple.is_some() && cross::is_open(&input.promise);
    let is_wanted = |input: &Input| {
        hints.freezes(input) || (input.is_needed && (takes_inputs || gives_shape(input)))
    };
    mnc_bark_client::models::install(&Default::default(), false);
    let mut inputs = mnc_host::gather(&plan, &arguments.inputs, is_wanted)?;
    inputs.notes.iter().for_each(|note| crate::print_aside(&format!("note: {note}\n")));
    for input in plan.inputs.iter().filter(|input| !is_wanted(input)) {
        let name = &input.name;
        if arguments.inputs.assignments.iter().any(|text| text.starts_with(&format!("{name}="))) {
            crate::print_aside(&format!(
                "warning: --in {name} has no effect without --freeze {name} or --verify\n"
            ));
        }
    }
    if arguments.inputs.json_file.is_some() && !plan.inputs.iter().any(is_wanted) {
        crate::print_aside("warning: --inputs has no effect without --freeze or --verify\n");
    }
    hints.freeze(
        program,
        &mut inputs,
        if arguments.verify { hints::construct_verified } else { hints::construct_natively },
    )?;
    match samples::lacking(&program.plan, &inputs)[..] {
        ref names @ [first, ..] if arguments.verify => Err(Failure::Usage(format!(
            "--verify has nothing to run on: give '{}' a value (--in {first}=@FILE) or a shape (--shape {first}=4x8)",
            names.join("', '"),
        ))),
        _ => Ok(inputs),
    }
}
