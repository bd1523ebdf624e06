//! Empty lines among the rows of a single column, which is how Polars and spreadsheets write a
//! missing value.

use super::layout::Layout;
use super::rows::Row;

/// The runs of empty lines between rows of data.
#[derive(Default)]
pub struct Spacing {
    lines: u64,
    longest_run: u64,
    /// The last line of the first such run.
    line: u64,
}

impl Spacing {
    pub fn add(&mut self, row: &Row, empty_above: u64) {
        self.lines += empty_above;
        if empty_above > self.longest_run {
            (self.longest_run, self.line) = (empty_above, row.line() - 1);
        }
    }

    /// Refuses them in a single column, unless the whole table is spaced alike.
    pub fn check(&self, layout: &Layout, rows: usize) -> Result<(), String> {
        let touches_header = layout.names.is_some() && layout.start == layout.first_line;
        let is_even = !touches_header && self.lines == self.longest_run * (rows as u64 - 1);
        if self.lines == 0 || is_even || layout.has_several_columns() {
            return Ok(());
        }
        Err(format!(
            "line {} is empty, and in a single column that may be a missing value or a stray \
             line; fill the value in, or remove the line",
            self.line
        ))
    }
}
