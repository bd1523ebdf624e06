//! Reads and checks a program's source.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mnc_graph::{Failure, Flow, Format, Overflow, Plan, Program};
use mnc_language::{Files, MAX_SOURCE_BYTES, Script, Settings, is_standard_file};

use crate::flags::ProgramFlags;
use crate::printing::has_colour;

pub struct Disk;

impl Files for Disk {
    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        // Opening a pipe could wait for ever.
        let is_file = path.metadata()?.is_file();
        if is_file { path.canonicalize() } else { Err(io::Error::other("it is not a file")) }
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        bytes(path).map(|bytes| decoded(&bytes))
    }
}

/// Enough of a file to tell that it is too long, even in UTF-16.
pub fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(2 * MAX_SOURCE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn decoded(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn unreadable(path: &Path, error: &dyn Display) -> Failure {
    Failure::Usage(format!("cannot read {}: {error}", path.display()))
}

/// Each path that is no folder, and within each folder the files whose names have this ending.
pub fn files_under(paths: &[PathBuf], ending: &str) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let found = mnc_lsp::files_under(path, ending).collect::<Result<Vec<_>, _>>();
            files.extend(found.map_err(|error| unreadable(path, &error))?);
        } else {
            files.push(path.clone());
        }
    }
    Ok(files)
}

pub fn check(path: &Path, settings: Settings) -> Result<Script, Failure> {
    let text = Disk.read(path).map_err(|error| unreadable(path, &error))?;
    Ok(check_text(path, &text, settings))
}

fn check_text(path: &Path, text: &str, settings: Settings) -> Script {
    Script::check_with(&path.to_string_lossy(), text, Settings { files: Some(&Disk), ..settings })
}

pub fn report(script: &Script) {
    crate::print_aside(&script.render(has_colour()));
}

/// The program with its promises, before any input is frozen.
pub fn program(flags: &ProgramFlags, shows_warnings: bool) -> Result<Program, Failure> {
    let (only_flow, levels) = (flags.flow.as_deref(), flags.warnings.levels());
    let settings = Settings { only_flow, levels, ..Settings::default() };
    let script = match &flags.text {
        Some(text) => check_text(&flags.file, text, settings),
        None => check(&flags.file, settings)?,
    };
    if shows_warnings || script.has_errors() {
        report(&script);
    }
    let mut program = script.compile(only_flow)?;
    program.plan.overflow = flags.overflow(program.plan.scale)?;
    check_saturation(&program)?;
    flags.hints.promise(&mut program)?;
    load_tokenizers(&mut program.plan)?;
    Ok(program)
}

fn load_tokenizers(plan: &mut Plan) -> Result<(), Failure> {
    for input in plan.inputs.iter_mut().filter(|input| input.is_needed) {
        if let Format::Tokenizer(tokenizer) = &mut input.format {
            mnc_native::features::load_tokenizer(tokenizer)
                .map_err(|reason| Failure::Refused(format!("in '{}': {reason}", input.name)))?;
            plan.sources.push(tokenizer.path.clone());
        }
    }
    Ok(())
}

fn check_saturation(program: &Program) -> Result<(), Failure> {
    let saturates =
        |flow: &&Flow| matches!(flow.overflow(program.plan.overflow), Overflow::Saturate(..));
    let mut nodes = program.flows.iter().filter(saturates).flat_map(|flow| &flow.nodes);
    nodes.find(|node| is_standard_file(&node.origin.place.file)).map_or(Ok(()), |node| {
        Err(Failure::Usage(format!(
            "--quant-mode sat would clamp the standard library's own intermediate values; leave it out\n{}",
            node.origin.place.excerpt
        )))
    })
}
