//! Runs a program's plan on any executor: loads the inputs, runs the flows in dependency order,
//! then prints and writes the results. Never parses a program or computes an element, since every
//! compiled executable links it. Beyond CSV, JSON and text, it leaves the formats to its `hooks`.

mod action_files;
mod answer;
mod assignment;
mod execute;
mod feature;
mod frames;
mod guard;
pub mod hooks;
mod inputs;
mod legends;
mod names;
mod places;
mod reading;
mod report;
mod request;
mod results;
mod running;
mod supplied;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use mnc_graph::Failure;

pub use answer::Answer;
pub use execute::{Executor, execute, show_progress};
pub use feature::Feature;
pub use frames::{Tables, frames_of_a_run, private_frames, shown_frames};
pub use guard::Guard;
pub use inputs::{Inputs, check_supply, field, gather, load, prepare};
pub use mnc_formats::write_atomically;
pub use names::unknown_name;
pub use report::{OutputFlags, report};
pub use request::{Body, defaults, is_request_frame};
pub use results::Results;
pub use running::running_file;
pub use supplied::{InputFlags, is_fixed};

/// Prints a failure on stderr, and gives the process's exit status.
pub fn exit_status(outcome: Result<(), Failure>) -> u8 {
    let Err(failure) = outcome else { return 0 };
    // If stderr is closed, the status is all that can still be said.
    let _ = writeln!(io::stderr(), "error: {failure}");
    failure.exit_status()
}
