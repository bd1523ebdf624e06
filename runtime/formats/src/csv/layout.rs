//! Tells the preamble, the header and the data apart, given the first rows of a file.

use super::Fault;
use super::cell::{self, Kind};
use super::marks;
use super::rows::{Row, SPACES};
use super::selector::{self, Item};
use crate::number::{Mark, Number};
use crate::quoted;

pub struct Layout {
    pub separator: u8,
    /// The line on which the data starts.
    pub first_line: u64,
    /// The cells in each row of data.
    pub cells: usize,
    /// The table's columns, which leave out empty ones at the end.
    pub width: usize,
    /// The columns to read, in the order of the result.
    pub columns: Vec<usize>,
    pub has_selector: bool,
    /// The decimal mark that the columns left unread agree on.
    pub unread_mark: Option<Mark>,
    pub notes: Vec<String>,
}

impl Layout {
    pub fn infer(rows: &[Row], separator: u8, selector: &[Item]) -> Result<Layout, Fault> {
        let (mut preamble, mut data) = split_preamble(rows);
        let Some(first) = data.first() else { return Err(no_data(preamble.last())) };
        let width = filled_width(data);
        let mut header = None;
        if is_header(first, data.get(1), width) {
            header = Some((first, first.cells().take(width).collect()));
            data = &data[1..];
        } else if let Some((above, rest)) = preamble.split_last() {
            if let Some(names) = commented_header(above, separator, width) {
                (header, preamble) = (Some((above, names)), rest);
            } else if separator == b',' {
                refuse_word_above_decimal_commas(above, data)?;
            }
        }
        let Some(first) = data.first() else { return Err(no_data(Some(first))) };
        let mut notes = Vec::from_iter(preamble_note(preamble));
        if let Some((row, names)) = &header {
            check_header(row, names, data)?;
            notes.push(header_note(row));
        }
        let width = width.min(first.len());
        let names = header.as_ref().map(|(_, names): &(_, Vec<_>)| &names[..width]);
        let columns = selector::resolve(selector, names, width, &mut notes)
            .map_err(|message| first.fault(message))?;
        let has_selector = !selector.is_empty();
        Ok(Layout {
            separator,
            first_line: first.line(),
            cells: first.len(),
            width,
            unread_mark: has_selector.then(|| marks::agreed(data)).flatten(),
            columns,
            has_selector,
            notes,
        })
    }

    #[inline]
    pub fn check_width(&self, row: &Row) -> Result<(), Fault> {
        if row.len() == self.cells {
            return Ok(());
        }
        let (line, found, first, cells) = (row.line(), row.len(), self.first_line, self.cells);
        let only = if found == 1 {
            format!("; it holds only {}", quoted(row.cell(0)))
        } else {
            String::new()
        };
        Err(row.fault(format!(
            "line {line} has {found} column(s), but line {first} has {cells}{only}"
        )))
    }

    #[inline]
    pub fn number(&self, row: &Row, column: usize) -> Result<Number, Fault> {
        Number::scan(row.cell(column)).ok_or_else(|| self.not_a_number(row, column))
    }

    #[cold]
    fn not_a_number(&self, row: &Row, column: usize) -> Fault {
        let cell = row.cell(column);
        if cell.is_empty() {
            return row.fault(format!("empty cell at {}", row.place(column)));
        }
        let is_text_column = row.line() == self.first_line && cell::kind(cell) == Kind::Word;
        let unspaced = String::from_utf8_lossy(cell).replace(char::is_whitespace, "");
        let advice = if Number::scan(unspaced.as_bytes()).is_some() {
            "; save the numbers without spaces in them"
        } else if is_text_column && self.width > 1 && !self.has_selector {
            r#"; to leave a column out, select the others, as in csv("data.csv", "1,3")"#
        } else {
            ""
        };
        row.fault(format!("non-numeric cell {}{advice}", row.cite(column)))
    }
}

pub fn is_preamble(row: &Row) -> bool {
    is_comment(row) || (row.filled_len() == 1 && cell::kind(row.cell(0)) == Kind::Word)
}

/// A spreadsheet's `#N/A` starts no comment.
fn is_comment(row: &Row) -> bool {
    row.cell(0).starts_with(b"#") && cell::kind(row.cell(0)) == Kind::Word
}

/// In a single column a title cannot be told from a header or a bad cell, so only comments go.
fn split_preamble(rows: &[Row]) -> (&[Row], &[Row]) {
    let split = |is_skipped: fn(&Row) -> bool| {
        rows.split_at(rows.iter().take_while(|row| is_skipped(row)).count())
    };
    let (preamble, table) = split(is_preamble);
    if filled_width(table) > 1 { (preamble, table) } else { split(is_comment) }
}

fn filled_width(rows: &[Row]) -> usize {
    rows.iter().map(Row::filled_len).max().unwrap_or(0)
}

fn is_header(row: &Row, below: Option<&Row>, width: usize) -> bool {
    let cells = || row.cells().take(width);
    let count = |kind| cells().filter(|cell| cell::kind(cell) == kind).count();
    let numbers = count(Kind::Number);
    if numbers == cells().len() {
        return false;
    }
    let is_word_above_number = |(cell, under): (&[u8], &[u8])| {
        cell::kind(cell) == Kind::Word && cell::kind(under) == Kind::Number
    };
    (numbers == 0 && count(Kind::Word) > 0)
        || below.is_some_and(|below| cells().zip(below.cells()).any(is_word_above_number))
        || (numbers > 1 && count_up(cells().filter(|cell| cell::kind(cell) == Kind::Number)))
}

/// Whether numbers look like column labels: 0, 1, 2 or a run of years.
fn count_up<'a>(numbers: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut labels = numbers.map(|cell| str::from_utf8(cell).ok()?.parse::<usize>().ok());
    let Some(Some(first @ (0 | 1900..=2100))) = labels.next() else { return false };
    labels.zip(first + 1..).all(|(label, expected)| label == Some(expected))
}

/// The names in a `#` line that is as wide as the table.
fn commented_header(row: &Row, separator: u8, width: usize) -> Option<Vec<&[u8]>> {
    let mut names: Vec<_> = row.cells().take(row.filled_len()).collect();
    if separator == SPACES && names.len() > width && names[0] == b"#" {
        names.remove(0);
    }
    (is_comment(row) && names.len() == width).then_some(names)
}

fn check_header(header: &Row, names: &[&[u8]], data: &[Row]) -> Result<(), Fault> {
    let (first, below) = (&data[0], data[0].line());
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let line = header.line();
    if named > first.len() || names.len() < first.len().min(filled_width(data)) {
        let (named, cells) = (names.len(), first.len());
        return Err(first.fault(format!(
            "the header on line {line} has {named} column(s), but line {below} has {cells}"
        )));
    }
    let is_all =
        |row: &Row, kind| row.cells().all(|cell| cell.is_empty() || cell::kind(cell) == kind);
    if is_all(first, Kind::Word) && data.get(1).is_some_and(|next| is_all(next, Kind::Number)) {
        return Err(first.fault(format!(
            "non-numeric cell {}: line {line} is the header, and there can be only one",
            first.cite(first.cells().take_while(|cell| cell.is_empty()).count())
        )));
    }
    Ok(())
}

/// `price` above `1,5` may be a title above two columns, or the header of one.
fn refuse_word_above_decimal_commas(above: &Row, data: &[Row]) -> Result<(), Fault> {
    let is_one_number = |row: &Row| {
        row.len() == 2 && Number::scan(&[row.cell(0), row.untrimmed(1)].join(&b',')).is_some()
    };
    if above.len() > 1 || is_comment(above) || !data.iter().all(is_one_number) {
        return Ok(());
    }
    Err(data[0].fault(format!(
        "{} on line {} may be a title above two columns, or head one column of numbers with \
         commas; name both columns, or add a first line sep=; to read one",
        quoted(above.cell(0)),
        above.line()
    )))
}

fn no_data(header: Option<&Row>) -> Fault {
    let Some(row) = header else { return "the file holds no rows".to_owned().into() };
    row.fault(format!("no rows of numbers follow {} on line {}", quoted(row.cell(0)), row.line()))
}

/// A header that holds numbers may be a first row of data with a typing error in it.
fn header_note(header: &Row) -> String {
    let note = format!("line {} is non-numeric, treated as header and skipped", header.line());
    match header.cells().filter(|cell| cell::kind(cell) == Kind::Number).count() {
        0 => note,
        numbers => format!("{note}, although {numbers} of its cells hold a number"),
    }
}

fn preamble_note(preamble: &[Row]) -> Option<String> {
    Some(match (preamble.first()?.line(), preamble.last()?.line()) {
        (first, last) if first == last => format!("line {first} is a title or comment, skipped"),
        (first, last) => format!("lines {first} to {last} are titles or comments, skipped"),
    })
}
