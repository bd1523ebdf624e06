//! The `mnc` command: arguments, the joining of the other crates, and printing. Knows no rule of
//! the language, and builds no IR.

mod bark;
mod bundle;
mod cli;
mod commands;
pub mod cross;
mod hardware;
mod hints;
mod loaded;
mod samples;
mod source;
pub mod verify;

use std::io::{self, ErrorKind, Write};

use mnc_graph::Failure;

pub use cli::main;
pub use loaded::Loaded;

/// A reader that has seen enough and closed the pipe is no failure.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::Refused(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// If stderr is closed there is nobody left to tell.
fn print_aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
