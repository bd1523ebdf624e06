//! Runs a program's plan on any executor: loads the inputs, runs the flows in dependency order,
//! then prints and writes the results. Never parses a program or computes an element, since every
//! compiled executable links it.

mod assignment;
mod execute;
mod flags;
mod inputs;
mod names;
mod report;
mod results;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use mnc_graph::Failure;

pub use execute::{Executor, execute};
pub use flags::{InputFlags, OutputFlags};
pub use inputs::{Inputs, gather, load};
pub use mnc_formats::write_atomically;
pub use names::unknown_name;
pub use report::report;
pub use results::Results;

/// Prints a failure on stderr, and gives the process's exit status.
pub fn exit_status(outcome: Result<(), Failure>) -> u8 {
    let Err(failure) = outcome else { return 0 };
    // If stderr is closed, the status is all that can still be said.
    let _ = writeln!(io::stderr(), "error: {failure}");
    failure.exit_status()
}
