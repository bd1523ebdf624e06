//! `mnc lint`.

use std::path::PathBuf;

use mnc_graph::{Counted, Failure};
use mnc_language::{Diagnostic, Extent, Script, Settings};
use serde_json::{Value, json};

use crate::flags::WarningFlags;
use crate::source;

const EXAMPLES: &str = "\
Examples:
  mnc lint model.mnd train.mnd
  mnc lint --portable --deny warnings model.mnd
  mnc lint --format json /dev/stdin < model.mnd";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The Maned sources
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the diagnostics
    #[arg(long, default_value = "text")]
    format: Format,
    /// Also refuse each use of something that Maned lacks, and a flow too large for one bark job
    #[arg(long)]
    portable: bool,
    /// Check each file as a library, which needs no header
    #[arg(long, conflicts_with = "portable")]
    library: bool,
    #[command(flatten)]
    warnings: WarningFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// With source lines, on standard error
    Text,
    /// One array for all the files, on standard output
    Json,
}

/// Checks every file, even after one that cannot be read.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut refused, mut unreadable, mut records) = (0, Vec::new(), Vec::new());
    for file in &arguments.files {
        let (levels, is_portable) = (arguments.warnings.levels(), arguments.portable);
        let is_library = arguments.library;
        let settings = Settings { levels, is_portable, is_library, ..Settings::default() };
        match source::check(file, settings) {
            Ok(script) => {
                let found = script.diagnostics().iter();
                match arguments.format {
                    Format::Text => source::report(&script),
                    Format::Json => records.extend(found.map(|it| record(&script, it))),
                }
                refused += usize::from(script.has_errors());
            }
            Err(failure) => unreadable.push(failure.to_string()),
        }
    }
    if arguments.format == Format::Json {
        crate::print(format!("{}\n", Value::Array(records)))?;
    }
    if !unreadable.is_empty() {
        return Err(Failure::Usage(unreadable.join("\nerror: ")));
    }
    if refused > 0 {
        Err(Failure::Refused(format!("found errors in {}", Counted(refused, "file"))))
    } else {
        Ok(())
    }
}

fn record(script: &Script, diagnostic: &Diagnostic) -> Value {
    let Extent { file, start: (line, column), end: (end_line, end_column) } =
        script.extent(diagnostic);
    let call = |Extent { file, start: (line, column), .. }| json!({ "file": &*file, "line": line, "column": column });
    json!({
        "file": &*file,
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
        "severity": diagnostic.severity().name(),
        "code": diagnostic.code().map(|code| code.to_string()),
        "message": diagnostic.to_string(),
        "help": diagnostic.help(),
        "calls": Vec::from_iter(script.calls(diagnostic).into_iter().map(call)),
    })
}
