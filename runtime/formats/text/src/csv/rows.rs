//! Splits a file into rows of cells, at a given separator.

use std::io::{self, BufRead, BufReader, Read, Write};

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

use super::cell::Kind;
use super::text::Text;
use super::{Fault, cell};
use crate::unreadable;
use crate::{BUFFER_BYTES, Rewindable, quoted};

/// As a separator, a space stands for a run of spaces.
pub const SPACES: u8 = b' ';

#[derive(Default)]
pub struct Row {
    cells: ByteRecord,
    /// The line on which the row ends.
    last_line: u64,
}

impl Row {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A trimmed cell. Past the end of the row it is empty.
    #[inline]
    pub fn cell(&self, column: usize) -> &[u8] {
        cell::trim(self.cells.get(column).unwrap_or_default())
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.cells.iter().map(cell::trim)
    }

    pub fn kind(&self, column: usize) -> Kind {
        cell::kind(self.cell(column))
    }

    pub fn holds(&self, kind: Kind) -> bool {
        self.cells().any(|cell| cell::kind(cell) == kind)
    }

    /// Whether the row has no number, and a word where the other has one.
    pub fn names_numbers_of(&self, below: &Row) -> bool {
        let is_name = |at| self.kind(at) == Kind::Word && below.kind(at) == Kind::Number;
        !self.holds(Kind::Number) && (0..self.len()).any(is_name)
    }

    pub fn untrimmed(&self, column: usize) -> &[u8] {
        &self.cells[column]
    }

    /// The number of cells up to the last one that is not empty.
    pub fn filled_len(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The line on which the row starts, counted from 1.
    pub fn line(&self) -> u64 {
        self.last_line - self.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64
    }

    pub fn last_line(&self) -> u64 {
        self.last_line
    }

    /// Quotes a cell and says where it is.
    pub fn cite(&self, column: usize) -> String {
        format!("{} at {}", quoted(self.cell(column)), self.place(column))
    }

    pub fn place(&self, column: usize) -> String {
        format!("line {}, column {}", self.line(), column + 1)
    }

    pub fn fault(&self, message: String) -> Fault {
        Fault { line: self.line(), message }
    }
}

pub fn filled_width(rows: &[Row]) -> usize {
    rows.iter().map(Row::filled_len).max().unwrap_or(0)
}

/// Gives the parser no more than a line at a time, so that between rows it holds no text.
struct ByLine<'a> {
    text: BufReader<Text<'a>>,
    /// How many of the buffer's last bytes may hold the file's last row.
    tail: usize,
}

impl Read for ByLine<'_> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.buffer().is_empty() {
            let text = self.text.fill_buf()?;
            self.tail = text.len() - start_of_last_row(text).unwrap_or(0);
        }
        let text = self.text.buffer();
        let line = &text[..{ text }.skip_until(b'\n')?];
        let length = buffer.write(line)?;
        self.text.consume(length);
        Ok(length)
    }
}

/// Where the last line with a letter or a digit starts.
fn start_of_last_row(text: &[u8]) -> Option<usize> {
    let content = text.iter().rposition(u8::is_ascii_alphanumeric)?;
    Some(text[..content].iter().rposition(|&byte| byte == b'\n')? + 1)
}

pub struct Rows<'a> {
    reader: Reader<ByLine<'a>>,
    separator: u8,
    /// A row as it is split at single spaces.
    spaced: ByteRecord,
    /// How many lines the parser has not seen.
    taken_lines: u64,
    /// The line on which the last row with content ended.
    last_line: u64,
    /// How many rows had no content, apart from blank lines at the end of the file.
    pub empty_rows: u64,
    /// How many of them are just above the last row read.
    pub empty_above: u64,
    /// In one column, a line `""` is how programs write an empty cell, so it counts as content.
    pub is_one_column: bool,
}

impl<'a> Rows<'a> {
    pub fn from_start(source: &'a mut dyn Rewindable, separator: u8) -> Result<Self, String> {
        let text = BufReader::with_capacity(BUFFER_BYTES, Text::from_start(source)?);
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .terminator(Terminator::Any(b'\n'))
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(ByLine { text, tail: 0 });
        Ok(Rows {
            reader,
            separator,
            spaced: ByteRecord::new(),
            taken_lines: 0,
            last_line: 0,
            empty_rows: 0,
            empty_above: 0,
            is_one_column: false,
        })
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }

    /// Reads the next row that has any content, or gives `false` at the end.
    pub fn next(&mut self, row: &mut Row) -> Result<bool, Fault> {
        let mut empty_at_end = 0;
        while self.split(&mut row.cells).map_err(unreadable)? {
            row.last_line = self.reader.position().line() - 1 + self.taken_lines;
            // Only an open quote can keep the last line end from ending the row. Left alone, it
            // would swallow the remaining rows into one cell.
            if self.reader.get_ref().text.get_ref().is_exhausted() {
                row.last_line += 1;
                let place = row.place(row.len() - 1);
                return Err(row.fault(format!("the quote at {place} is never closed")));
            }
            let is_empty_cell = self.is_one_column && row.len() == 1 && row.untrimmed(0).is_empty();
            if is_empty_cell || row.cells().any(|cell| !cell.is_empty()) {
                let is_next_line = row.last_line <= self.last_line + 1;
                self.empty_above = if is_next_line { 0 } else { row.line() - self.last_line - 1 };
                self.empty_rows += self.empty_above;
                self.last_line = row.last_line;
                return Ok(true);
            }
            empty_at_end += u64::from(!row.cells.is_empty());
        }
        self.empty_rows += empty_at_end;
        Ok(false)
    }

    /// The lines at hand after the last row read. The file's last row is never among them.
    pub fn buffered(&self) -> &[u8] {
        let ByLine { text, tail } = self.reader.get_ref();
        &text.buffer()[..text.buffer().len().saturating_sub(*tail)]
    }

    /// Passes the buffered lines that `take` accepts, each as a row. It gives what follows the line.
    pub fn take_lines(&mut self, mut take: impl FnMut(&[u8]) -> Option<&[u8]>) {
        let (mut rest, mut lines) = (self.buffered(), 0);
        while let Some(after) = take(rest) {
            (rest, lines) = (after, lines + 1);
        }
        let bytes = self.buffered().len() - rest.len();
        self.reader.get_mut().text.consume(bytes);
        self.taken_lines += lines;
        self.last_line += lines;
    }

    fn split(&mut self, cells: &mut ByteRecord) -> csv::Result<bool> {
        if self.separator != SPACES {
            return self.reader.read_byte_record(cells);
        }
        let is_read = self.reader.read_byte_record(&mut self.spaced)?;
        cells.clear();
        cells.extend(self.spaced.iter().filter(|cell| !cell.is_empty()));
        Ok(is_read)
    }
}
