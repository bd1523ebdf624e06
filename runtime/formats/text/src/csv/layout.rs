//! Where a file's table is and what its columns are for, given the first rows.

use super::cell::Kind;
use super::first_row::{self, Verdict};
use super::header::Header;
use super::rows::{Row, filled_width};
use super::truth::Spelling;
use super::{Fault, preamble};
use crate::index::{is_index_name, unnamed_at_start};
use crate::number::{Mark, Number};
use crate::quoted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Values,
    Booleans(Spelling),
    /// The labels of the rows.
    Index,
    /// It has neither a name nor a cell, as a spreadsheet's margin.
    Blank,
}

pub struct Layout {
    pub separator: u8,
    /// Whatever is on this line or below it is data.
    pub start: u64,
    /// The line of the first row of data that has content.
    pub first_line: u64,
    /// The table's columns, which leave out blank ones at the end.
    pub width: usize,
    /// One for each of the table's columns, if it has a header.
    pub names: Option<Vec<Vec<u8>>>,
    /// One for each cell in a row.
    pub roles: Vec<Role>,
    /// The decimal mark that the first rows agree on.
    pub shown_mark: Option<Mark>,
    pub notes: Vec<String>,
}

impl Layout {
    /// Also gives those of the rows that are data, of which there is at least one.
    pub fn infer(rows: &[Row], separator: u8) -> Result<(Layout, &[Row]), Fault> {
        let (mut above, mut data) = preamble::split(rows)?;
        let Some(top) = data.first() else { return Err(no_data(above.last())) };
        let width = filled_width(data);
        let mut header = above.last().and_then(|row| Header::commented(row, separator, width));
        let is_named_above = header.is_some() && !top.holds(Kind::Word);
        let verdict = if is_named_above { Verdict::Data } else { first_row::judge(data, width)? };
        if verdict == Verdict::Header {
            data = &data[header.insert(Header::at_start(data, width)).rows.len()..];
        } else if header.is_some() {
            above = &above[..above.len() - 1];
        } else if let (Some(title), b',') = (above.last(), separator) {
            refuse_word_above_decimal_commas(title, data)?;
        }
        let Some(first) = data.first() else { return Err(no_data(Some(top))) };
        let (first_line, width) = (first.line(), width.min(first.len()));
        let mut notes = Vec::from_iter(preamble::note(above));
        if let Some(header) = &mut header {
            header.check(data)?;
            header.names.resize(width, Vec::new());
            notes.push(header.note());
        } else if verdict != Verdict::Data {
            let is_counting = verdict == Verdict::CountingData;
            let looks = if is_counting { "counts from 0" } else { "is whole above decimals" };
            notes.push(format!(
                "line {first_line} {looks} and is read as data; \
                 if it is a header, give the columns names"
            ));
        }
        let header_end = header.as_ref().and_then(|header| header.rows.last());
        let layout = Layout {
            separator,
            start: header_end.map_or(first_line, |row| row.last_line() + 1),
            first_line,
            width,
            roles: roles(header.as_ref(), data, width),
            names: header.map(|header| header.names),
            shown_mark: agreed_mark(data),
            notes,
        };
        Ok((layout, data))
    }

    /// The cells in each row of data.
    #[inline]
    pub fn cells(&self) -> usize {
        self.roles.len()
    }

    pub fn columns_with(&self, role: Role) -> Vec<usize> {
        (0..self.cells()).filter(|&column| self.roles[column] == role).collect()
    }

    pub fn has_several_columns(&self) -> bool {
        self.roles.iter().filter(|&&role| role != Role::Blank).count() > 1
    }

    #[inline]
    pub fn check_width(&self, row: &Row) -> Result<(), Fault> {
        if row.len() == self.cells() {
            return Ok(());
        }
        let (line, found, first, cells) = (row.line(), row.len(), self.first_line, self.cells());
        let only = if found == 1 {
            format!("; it holds only {}", quoted(row.cell(0)))
        } else {
            String::new()
        };
        Err(row.fault(format!(
            "line {line} has {found} column(s), but line {first} has {cells}{only}"
        )))
    }
}

fn roles(header: Option<&Header>, data: &[Row], width: usize) -> Vec<Role> {
    let index_columns = header.map_or(0, |header| {
        header.index_columns.max(unnamed_at_start(header.names.iter().map(Vec::as_slice)))
    });
    let role = |column: usize| {
        let name = header.and_then(|header| header.names.get(column));
        let is_empty = || data.iter().all(|row| row.cell(column).is_empty());
        let is_unnamed = name.is_some_and(Vec::is_empty);
        let counts_rows =
            || data.len() > 1 && first_row::counts_from(0, data.iter().map(|row| row.cell(column)));
        if column >= width || (is_unnamed && is_empty()) {
            Role::Blank
        } else if column < index_columns
            || name.is_some_and(|name| is_index_name(name))
            || (is_unnamed && counts_rows())
        {
            Role::Index
        } else {
            Spelling::of_column(data, column).map_or(Role::Values, Role::Booleans)
        }
    };
    (0..data[0].len()).map(role).collect()
}

/// `price` above `1,5` may be a title above two columns, or the header of one.
fn refuse_word_above_decimal_commas(above: &Row, data: &[Row]) -> Result<(), Fault> {
    let is_one_number = |row: &Row| {
        row.len() == 2 && Number::scan(&[row.cell(0), row.untrimmed(1)].join(&b',')).is_some()
    };
    if above.len() > 1 || preamble::is_comment(above) || !data.iter().all(is_one_number) {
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

/// The mark that some cells of these rows show, if none shows the other.
fn agreed_mark(rows: &[Row]) -> Option<Mark> {
    let mut shown = rows.iter().flat_map(Row::cells).filter_map(|cell| match Number::scan(cell)? {
        Number::Shows(mark, _) => Some(mark),
        Number::Whole(_) | Number::Ambiguous { .. } => None,
    });
    shown.next().filter(|&first| shown.all(|mark| mark == first))
}
