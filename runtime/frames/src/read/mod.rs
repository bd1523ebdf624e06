//! Builds a frame from JSON documents.
//!
//! The `scanner` cuts a stream into tokens, this module walks each document down to its leaves, and
//! the `table` files each leaf under its path in a `draft` of a column. No document becomes a tree.

mod draft;
mod scanner;
mod table;

use std::io::Read;

use mnc_formats::decimal::{Real, rounding_note};
use mnc_graph::Scale;

use self::scanner::{Scanner, Word};
use self::table::{Cell, Table};
use crate::limits::{MOST_LEVELS, MOST_NAME_BYTES};
use crate::{Column, Frame, Kind, quoted};

#[derive(Debug)]
pub struct Loaded {
    pub frame: Frame,
    /// What was rounded, clamped, read as absent, or may not be the type that was meant.
    pub notes: Vec<String>,
}

/// Gathers the documents of several sources in one frame.
pub struct Builder {
    scale: Scale,
    table: Table,
    /// The name of the value being read.
    path: Vec<u8>,
    non_finite: u64,
    rounded: u64,
}

impl Builder {
    pub fn new(scale: Scale) -> Self {
        Builder {
            scale,
            table: Table::new(scale.unit()),
            path: Vec::new(),
            non_finite: 0,
            rounded: 0,
        }
    }

    /// Adds a row for each object of a sequence, or of one array. After an error the builder is of
    /// no further use.
    pub fn read(&mut self, source: &mut dyn Read) -> Result<(), String> {
        let mut scanner = Scanner::new(source);
        let earlier = self.table.rows();
        self.documents(&mut scanner).map_err(|cause| {
            format!("document {} (line {}): {cause}", self.table.rows() - earlier, scanner.line())
        })
    }

    pub fn finish(self) -> Result<Loaded, String> {
        let frame = self.table.into_frame(self.scale)?;
        let mut notes = Vec::new();
        if self.non_finite > 0 {
            notes.push(format!("{} NaN or infinite value(s) read as absent", self.non_finite));
        }
        let mut mistakable = frame.columns.iter().filter(|column| holds_quoted_numbers(column));
        if let Some(first) = mistakable.next() {
            notes.push(format!(
                "{} column(s), from {} on, hold numbers in quotes: they are strings, \
                 stored as dictionary codes",
                1 + mistakable.count(),
                quoted(&first.name)
            ));
        }
        notes.extend(rounding_note(self.rounded, self.scale));
        if let clamped @ 1.. = frame.clamped() {
            notes.push(format!(
                "{clamped} value(s) clamped to the quant range - \
                 widen mnd::quantmax/quantmin to carry them"
            ));
        }
        Ok(Loaded { frame, notes })
    }

    fn documents(&mut self, scanner: &mut Scanner) -> Result<(), String> {
        if !scanner.take(b'[')? {
            while scanner.has_document()? {
                self.document(scanner)?;
            }
            return Ok(());
        }
        scanner.items(b']', |scanner| self.document(scanner))?;
        match scanner.peek()? {
            None => Ok(()),
            Some(_) => Err(scanner.expected("nothing after the array of documents")),
        }
    }

    fn document(&mut self, scanner: &mut Scanner) -> Result<(), String> {
        if !scanner.take(b'{')? {
            return Err(scanner.expected("a JSON object"));
        }
        self.path.clear();
        self.members(scanner, 1)?;
        self.table.end_row()
    }

    /// Reads an object from after its opening brace.
    fn members(&mut self, scanner: &mut Scanner, level: usize) -> Result<(), String> {
        let prefix = self.path.len();
        scanner.items(b'}', |scanner| {
            if !scanner.take(b'"')? {
                return Err(scanner.expected("a key in double quotes"));
            }
            self.path.truncate(prefix);
            scanner.string(&mut self.path)?;
            if !scanner.take(b':')? {
                return Err(scanner.expected("':'"));
            }
            self.value(scanner, level)
        })
    }

    /// Reads an array from after its opening bracket.
    fn elements(&mut self, scanner: &mut Scanner, level: usize) -> Result<(), String> {
        let (prefix, mut index) = (self.path.len(), 0);
        scanner.items(b']', |scanner| {
            self.path.truncate(prefix);
            append_index(&mut self.path, index);
            index += 1;
            self.value(scanner, level)
        })
    }

    fn value(&mut self, scanner: &mut Scanner, level: usize) -> Result<(), String> {
        if self.path.len() > MOST_NAME_BYTES {
            let name = mnc_formats::quoted(&self.path);
            return Err(format!("the name {name} passes the limit of {MOST_NAME_BYTES} bytes"));
        }
        let cell = match scanner.peek()? {
            Some(b'{' | b'[') if level == MOST_LEVELS => {
                return Err(format!("the JSON nests deeper than {MOST_LEVELS} levels"));
            }
            Some(opening @ (b'{' | b'[')) => {
                scanner.advance();
                self.path.push(b'.');
                let read = if opening == b'{' { Self::members } else { Self::elements };
                return read(self, scanner, level + 1);
            }
            Some(b'"') => {
                scanner.advance();
                let start = self.table.row_text.len();
                scanner.string(&mut self.table.row_text)?;
                Cell::Text(start..self.table.row_text.len())
            }
            _ => match scanner.word()? {
                Word::Null => Cell::Absent,
                Word::NonFinite => {
                    self.non_finite += 1;
                    Cell::Absent
                }
                Word::Bool(truth) => Cell::Number(Kind::Bool, truth.into()),
                Word::Integer(integer) => Cell::Number(Kind::Int, integer),
                Word::Real(real) => {
                    let (scaled, is_inexact) = real.times_ten_to(self.scale.places.into()).round();
                    self.rounded += u64::from(is_inexact);
                    Cell::Number(Kind::Double, scaled)
                }
            },
        };
        self.table.set(&self.path, cell)
    }
}

fn holds_quoted_numbers(column: &Column) -> bool {
    column.kind == Kind::String && column.texts().all(|text| Real::parse(text.as_bytes()).is_some())
}

/// Runs once for each element of an array, which is too often for `write!`.
fn append_index(path: &mut Vec<u8>, index: usize) {
    if index >= 10 {
        append_index(path, index / 10);
    }
    path.push(b'0' + (index % 10) as u8);
}
