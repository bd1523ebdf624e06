//! Splits a file into rows of cells, at a given separator.

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};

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

pub struct Rows<'a> {
    reader: Reader<Text<'a>>,
    separator: u8,
    /// A row as it is split at single spaces.
    spaced: ByteRecord,
    /// How many rows had separators and nothing else.
    pub empty_rows: u64,
}

impl<'a> Rows<'a> {
    pub fn from_start(source: &'a mut dyn Rewindable, separator: u8) -> Result<Self, String> {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .terminator(Terminator::Any(b'\n'))
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(Text::from_start(source)?);
        Ok(Rows { reader, separator, spaced: ByteRecord::new(), empty_rows: 0 })
    }

    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }

    /// Reads the next row that has any content, or gives `false` at the end.
    pub fn next(&mut self, row: &mut Row) -> Result<bool, Fault> {
        while self.split(&mut row.cells).map_err(unreadable)? {
            row.last_line = self.reader.position().line() - 1;
            // Only an open quote can keep the last line end from ending the row. Left alone, it
            // would swallow the remaining rows into one cell.
            if self.reader.get_ref().is_exhausted() {
                row.last_line += 1;
                let place = row.place(row.len() - 1);
                return Err(row.fault(format!("the quote at {place} is never closed")));
            }
            if row.cells().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
            self.empty_rows += u64::from(row.len() > 1);
        }
        Ok(false)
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
