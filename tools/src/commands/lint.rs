//! `mnc lint`.

use std::path::PathBuf;

use mnc_graph::Failure;

use crate::source;
use crate::verify::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// The Maned sources
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// Checks every file, even after one that cannot be read.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut refused, mut unreadable) = (0, Vec::new());
    for file in &arguments.files {
        match source::check(file, None) {
            Ok(script) => {
                source::report(&script);
                refused += usize::from(script.has_errors());
            }
            Err(failure) => unreadable.push(failure.to_string()),
        }
    }
    if !unreadable.is_empty() {
        return Err(Failure::Usage(unreadable.join("\nerror: ")));
    }
    if refused > 0 {
        Err(Failure::Refused(format!("found errors in {}", counted(refused, "file"))))
    } else {
        Ok(())
    }
}
