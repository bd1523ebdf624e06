//! What stands above a table: comments, titles and the details of an export.

use super::Fault;
use super::cell::{self, Kind};
use super::first_row::{self, Verdict};
use super::rows::{Row, filled_width};

/// Details are a few lines. A longer block is a table of its own.
const MOST_DETAILS: usize = 30;

/// Gives the preamble and the table.
pub fn split(rows: &[Row]) -> Result<(&[Row], &[Row]), Fault> {
    let count = |is_skipped: fn(&Row) -> bool| rows.iter().take_while(|it| is_skipped(it)).count();
    let titles = count(is_title);
    // In a single column a title cannot be told from a header or a bad cell, so only comments go.
    let start = if filled_width(&rows[titles..]) > 1 { titles } else { count(is_comment) };
    let start = start - labelled_rows(rows, start)?;
    let rest = &rows[start..];
    let details =
        (1..rest.len().min(MOST_DETAILS)).find(|&at| are_details(&rest[..at], &rest[at..]));
    Ok(rows.split_at(start + details.unwrap_or(0)))
}

/// How many of the `#` lines just above `start` are data with a label such as `#ff0000` or `#12`.
/// With any other label, such a line may as well be a row that was commented out.
fn labelled_rows(rows: &[Row], start: usize) -> Result<usize, Fault> {
    let Some(model) = rows.get(start).or(rows.last()) else { return Ok(0) };
    let is_like_model = |row: &&Row| {
        let mut numbers = (0..model.len()).filter(|&at| model.kind(at) == Kind::Number);
        is_comment(row)
            && row.cell(0).get(1).is_some_and(u8::is_ascii_alphanumeric)
            && (row.len(), model.kind(0)) == (model.len(), Kind::Word)
            && numbers.clone().any(|at| row.kind(at) == Kind::Number)
            && numbers.all(|at| row.kind(at) != Kind::Word)
    };
    let count = rows[..start].iter().rev().take_while(is_like_model).count();
    let table = &rows[start - count..];
    let is_code = |row: &&Row| row.cell(0)[1..].iter().all(u8::is_ascii_hexdigit);
    let Some(row) = table[..count].iter().find(|row| !is_code(row)) else { return Ok(count) };
    if count == 1 && matches!(first_row::judge(table, filled_width(table)), Ok(Verdict::Header)) {
        return Ok(0);
    }
    Err(row.fault(format!(
        "{} may start a comment or a row of data; \
         put a space after the # if it is a comment, or a header above it if it is data",
        row.cite(0)
    )))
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
