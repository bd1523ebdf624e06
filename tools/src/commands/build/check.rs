//! `mnc build --verify`.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use mnc_codegen::{Build, Scratch};
use mnc_graph::{Failure, Program};
use mnc_host::{Inputs, Results};
use mnc_native::{EXCHANGE_FLAG, Exchanged};

use super::Emit;
use super::destination::write;
use crate::Loaded;
use crate::cross::Emulated;
use crate::verify::Verifier;
use crate::verify::artifact::{WithDefaults, compare};

/// Runs the artifact as its users will, and gives the verdict to print.
pub fn check(
    emit: Emit,
    bytes: &[u8],
    program: &Program,
    build: &Build,
    inputs: &Inputs,
) -> Result<String, Failure> {
    let verifier = |subject| Verifier { program, overflow: build.overflow, subject };
    if emit == Emit::Exe {
        let folder = Scratch::new()?;
        let path = folder.path().join("program");
        write(&path, bytes, true)?;
        return compare(&verifier("the executable"), inputs, |case| run_executable(&path, case));
    }
    if let Some(machine) = &build.options.target.machine {
        let emulated = Emulated::new(bytes, build, machine)?;
        let executor = WithDefaults { program, library: &emulated.executor(program) };
        let subject = &format!("the {} object", machine.triple);
        return compare(&Verifier { program, overflow: build.overflow, subject }, inputs, |case| {
            mnc_host::execute(&program.plan, &executor, case, 1)
        });
    }
    let (subject, loaded) = match emit {
        Emit::Obj => ("the object", Loaded::new(&mnc_codegen::library_from_object(bytes)?)?),
        _ => ("the library", Loaded::new(bytes)?),
    };
    let executor =
        WithDefaults { program, library: &loaded.executor(program, &build.options.prefix)? };
    compare(&verifier(subject), inputs, |case| mnc_host::execute(&program.plan, &executor, case, 0))
}

/// Runs a compiled executable on exactly these inputs.
fn run_executable(path: &Path, inputs: &Inputs) -> Result<Results, Failure> {
    let exchange = || -> io::Result<Exchanged> {
        let mut child = Command::new(path)
            .arg(EXCHANGE_FLAG)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let request = postcard::to_stdvec(inputs).map_err(io::Error::other)?;
        // If it has stopped reading, its status says more than the broken pipe does.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&request));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(io::Error::other(output.status.to_string()));
        }
        postcard::from_bytes(&output.stdout).map_err(io::Error::other)
    };
    match exchange() {
        Ok(outcome) => outcome.map_err(Failure::Refused),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            Err(Failure::Usage(format!(
                "cannot run {}: {error}; set TMPDIR to a folder that allows it",
                path.display()
            )))
        }
        Err(error) => {
            Err(Failure::Internal(format!("the executable failed while it was verified: {error}")))
        }
    }
}
