//! The standard streams, and the forms of text that several commands print.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};

use mnc_dialect::Node;
use mnc_graph::Failure;
use mnc_ops::shape::Shown;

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
pub fn print_aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Whether diagnostics have colour.
pub fn has_colour() -> bool {
    io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn shape_text(node: &Node) -> String {
    node.shape.as_ref().map_or("any".into(), |shape| Shown(shape).to_string())
}

/// Aligns the columns, and starts each line with `margin`.
pub fn table<const COLUMNS: usize>(margin: &str, rows: &[[String; COLUMNS]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{margin}{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}
