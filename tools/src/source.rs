//! Reads and checks a program's source.

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use mnc_graph::{Failure, Program};
use mnc_language::{MAX_SOURCE_BYTES, Script};

use crate::flags::ProgramFlags;

pub fn check(path: &Path, only_flow: Option<&str>) -> Result<Script, Failure> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the frontend to refuse it.
    File::open(path)
        .and_then(|file| {
            DecodeReaderBytes::new(file).take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)
        })
        .map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))?;
    Ok(Script::check_for(&path.to_string_lossy(), &String::from_utf8_lossy(&bytes), only_flow))
}

pub fn report(script: &Script) {
    let has_colour =
        io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    crate::print_aside(&script.render(has_colour));
}

/// The program with its promises, before any input is frozen.
pub fn program(flags: &ProgramFlags, shows_warnings: bool) -> Result<Program, Failure> {
    let script = check(&flags.file, flags.flow.as_deref())?;
    if shows_warnings || script.has_errors() {
        report(&script);
    }
    let mut program = script.compile(flags.flow.as_deref())?;
    program.plan.sources = vec![flags.file.display().to_string()];
    program.plan.overflow = flags.overflow(program.plan.scale)?;
    flags.hints.promise(&mut program)?;
    Ok(program)
}
