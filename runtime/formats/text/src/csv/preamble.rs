//! What stands above a table: comments, titles and the details of an export.

use super::cell::{self, Kind};
use super::rows::{Row, filled_width};

/// Details are a few lines. A longer block is a table of its own.
const MOST_DETAILS: usize = 30;

/// Gives the preamble and the table.
pub fn split(rows: &[Row]) -> (&[Row], &[Row]) {
    let count = |is_skipped: fn(&Row) -> bool| rows.iter().take_while(|it| is_skipped(it)).count();
    let titles = count(is_title);
    // In a single column a title cannot be told from a header or a bad cell, so only comments go.
    let start = if filled_width(&rows[titles..]) > 1 { titles } else { count(is_comment) };
    let rest = &rows[start..];
    let details =
        (1..rest.len().min(MOST_DETAILS)).find(|&at| are_details(&rest[..at], &rest[at..]));
    rows.split_at(start + details.unwrap_or(0))
}

pub fn is_title(row: &Row) -> bool {
    is_comment(row) || (row.filled_len() == 1 && cell::kind(row.cell(0)) == Kind::Word)
}

/// A spreadsheet's `#N/A` starts no comment.
pub fn is_comment(row: &Row) -> bool {
    row.cell(0).starts_with(b"#") && cell::kind(row.cell(0)) == Kind::Word
}

/// Whether rows such as `Exported,1 May` stand above a table that starts with an evident header.
fn are_details(above: &[Row], table: &[Row]) -> bool {
    let ([.., last], [header, first, ..]) = (above, table) else { return false };
    let is_set_apart = header.line() > last.last_line() + 1;
    let is_detail = |row: &Row| {
        let start = row.cells().find(|cell| !cell.is_empty());
        start.is_some_and(|cell| cell::kind(cell) == Kind::Word)
            && (row.filled_len() < header.filled_len() || (is_set_apart && row.filled_len() <= 2))
    };
    above.iter().all(is_detail)
        && above.iter().filter(|row| row.holds(Kind::Number)).count() < 2
        && header.names_numbers_of(first)
        && header.filled_len() == filled_width(table)
}

pub fn note(preamble: &[Row]) -> Option<String> {
    Some(match (preamble.first()?.line(), preamble.last()?.line()) {
        (first, last) if first == last => format!("line {first} is a title or comment, skipped"),
        (first, last) => format!("lines {first} to {last} are titles or comments, skipped"),
    })
}
