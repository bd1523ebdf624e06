//! A column while it is being read, when its type may still widen.

use std::ops::Range;
use std::sync::Arc;

use mnc_formats::decimal::Encoder;
use mnc_graph::Scale;

use super::scanner::as_text;
use crate::memory::{self, filled};
use crate::strings::Strings;
use crate::{Column, Kind, quoted};

/// Holds only the present cells, so that a frame past the limit is refused before it takes room.
#[derive(Default)]
pub struct Draft {
    kind: Kind,
    /// Not yet clamped: an `int` is scaled first if the column turns out to be a `double`.
    values: Vec<i64>,
    /// The rows that have a value.
    runs: Vec<Range<u32>>,
    dictionary: Option<Box<Strings>>,
}

impl Draft {
    #[inline]
    pub fn add_number(
        &mut self,
        row: usize,
        kind: Kind,
        value: i64,
        unit: i64,
    ) -> Result<(), String> {
        if kind == self.kind {
            return self.add(row, value);
        }
        match self.kind {
            Kind::String => return Err(self.mixed(kind)),
            Kind::Double => return self.add(row, value.saturating_mul(unit)),
            _ if kind == Kind::Double => {
                self.values.iter_mut().for_each(|earlier| *earlier = earlier.saturating_mul(unit));
            }
            _ => {}
        }
        self.kind = self.kind.max(kind);
        self.add(row, value)
    }

    #[inline]
    pub fn add_text(&mut self, row: usize, text: &[u8]) -> Result<(), String> {
        if !matches!(self.kind, Kind::Absent | Kind::String) {
            return Err(self.mixed(Kind::String));
        }
        self.kind = Kind::String;
        let dictionary = self.dictionary.get_or_insert_default();
        let position = match dictionary.position(text) {
            Some(position) => position,
            None => dictionary.push(as_text(text)?)?,
        };
        self.add(row, position as i64 + 1)
    }

    #[inline]
    fn add(&mut self, row: usize, value: i64) -> Result<(), String> {
        let row = row as u32;
        match self.runs.last_mut() {
            Some(run) if run.end == row => run.end += 1,
            _ => memory::push(&mut self.runs, row..row + 1)?,
        }
        memory::push(&mut self.values, value)
    }

    #[cold]
    fn mixed(&self, found: Kind) -> String {
        let noun = |kind| match kind {
            Kind::String => "string",
            Kind::Bool => "boolean",
            _ => "number",
        };
        format!(
            "a {} follows the {}s of earlier documents, and a column cannot mix them; \
             write null for a missing value",
            noun(found),
            noun(self.kind)
        )
    }

    pub fn into_column(self, name: &str, rows: usize, scale: Scale) -> Result<Column, String> {
        let (mut stored, mut mask) = (filled(rows, 0)?, filled(rows, false)?);
        let mut encoder = Encoder::new(scale);
        let is_clamped = matches!(self.kind, Kind::Int | Kind::Double);
        for (row, value) in self.runs.into_iter().flatten().zip(self.values) {
            let encoded = if is_clamped { encoder.clamp(value) } else { Ok(value as i32) };
            stored[row as usize] = encoded.map_err(|fault| {
                let place = format!("document {row}: the value of column {}", quoted(name));
                match self.kind {
                    Kind::Int => {
                        format!("{place} does not fit int32; narrow the range to clamp it")
                    }
                    _ => format!("{place} {fault}"),
                }
            })?;
            mask[row as usize] = true;
        }
        let (dictionary, clamped) = (self.dictionary.map(Arc::from), encoder.clamped());
        let column = Column::of_numbers(name.into(), self.kind, stored, mask.into());
        Ok(Column { dictionary, clamped, ..column })
    }
}
