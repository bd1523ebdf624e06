//! `mnc fmt`.

use std::fs;
use std::path::{Path, PathBuf};

use mnc_graph::{Counted, Failure};

use crate::printing::has_colour;
use crate::source;

const EXAMPLES: &str = "\
Examples:
  mnc fmt model.mnd lib/
  mnc fmt --check .
  mnc fmt - < model.mnd";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Maned sources, or folders to search for them (- formats standard input to standard output)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Change nothing, list the files that are not formatted, and fail if there are any
    #[arg(long)]
    check: bool,
}

/// Goes on after a file that it has to leave.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut unformatted, mut failures) = (0, Vec::new());
    let files = source::files_under(&arguments.files, ".mnd")?;
    if files.is_empty() {
        return Err(Failure::Usage("found no file named NAME.mnd".into()));
    }
    for file in files {
        match format(&file, arguments.check) {
            Ok(false) if arguments.check => {
                unformatted += 1;
                crate::print(format!("{}\n", file.display()))?;
            }
            Ok(_) => {}
            Err(failure) => failures.push(failure),
        }
    }
    if unformatted > 0 {
        failures.push(Failure::Refused(format!(
            "`mnc fmt` would change {}",
            Counted(unformatted, "file")
        )));
    }
    let message = Vec::from_iter(failures.iter().map(Failure::to_string)).join("\nerror: ");
    match failures.iter().any(|failure| matches!(failure, Failure::Usage(_))) {
        true => Err(Failure::Usage(message)),
        false if failures.is_empty() => Ok(()),
        false => Err(Failure::Refused(message)),
    }
}

/// Says whether the file was formatted already.
fn format(file: &Path, only_checks: bool) -> Result<bool, Failure> {
    let is_piped = file == "-" || fs::metadata(file).is_ok_and(|facts| !facts.is_file());
    let path = if file == "-" { Path::new("/dev/stdin") } else { file };
    let name = path.display();
    let bytes = source::bytes(path).map_err(|error| source::unreadable(path, &error))?;
    let text = source::decoded(&bytes);
    if text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err() {
        return Err(Failure::Refused(format!(
            "{name} is not UTF-8, so formatting would lose some of its characters; it is left as it was"
        )));
    }
    let formatted = mnc_language::syntax::format(&name.to_string(), &text, has_colour()).map_err(
        |diagnostics| {
            crate::print_aside(&diagnostics);
            Failure::Refused(format!("{name} does not parse, so it is left as it was"))
        },
    )?;
    let is_formatted = formatted.as_bytes() == bytes;
    if is_piped && !only_checks {
        crate::print(formatted)?;
    } else if !is_formatted && !only_checks {
        mnc_host::write_atomically(file, |file| file.write_all(formatted.as_bytes()))
            .map_err(|error| Failure::Refused(format!("cannot write {name}: {error}")))?;
    }
    Ok(is_formatted)
}
