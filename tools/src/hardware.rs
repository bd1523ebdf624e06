//! `mnc build --emit hw` and `mnc run --target hw`.

use std::path::Path;

use mnc_codegen::Build;
use mnc_graph::{Failure, Program};
use mnc_host::{Inputs, Results};

#[derive(clap::Args)]
#[command(next_help_heading = "Hardware")]
pub struct HardwareFlags {}

/// Writes the folder. `inputs` holds what was given or declared, if the build is to be verified.
pub fn build(
    _flags: &HardwareFlags,
    _program: &Program,
    _build: &Build,
    _inputs: &Inputs,
    _folder: &Path,
    _verifies: bool,
) -> Result<(), Failure> {
    Err(Failure::Unsupported("hardware is not supported yet".into()))
}

/// The caller compares the results with the interpreter's if `verifies`.
pub fn run(
    _flags: &HardwareFlags,
    _program: &Program,
    _build: &Build,
    _inputs: &Inputs,
    _verifies: bool,
) -> Result<Results, Failure> {
    Err(Failure::Unsupported("hardware is not supported yet".into()))
}
