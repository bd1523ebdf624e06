//! A column while it is being read, when its type may still widen.

use std::ops::Range;
use std::sync::Arc;

use super::scanner::as_text;
use crate::cells::Cells;
use crate::memory::{self, filled};
use crate::strings::Strings;
use crate::{Column, Decimal, Kind};

/// Holds only the present cells, so that a frame past the limit is refused before it takes room.
#[derive(Default)]
pub struct Draft {
    kind: Kind,
    values: Cells,
    /// The rows that have a value.
    runs: Vec<Range<u32>>,
    dictionary: Option<Box<Strings>>,
}

impl Draft {
    #[inline]
    pub fn add_number(&mut self, row: usize, kind: Kind, value: Decimal) -> Result<(), String> {
        if self.kind == Kind::String {
            return Err(self.mixed(kind));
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
        self.add(row, (position as i32 + 1).into())
    }

    #[inline]
    fn add(&mut self, row: usize, value: Decimal) -> Result<(), String> {
        let row = row as u32;
        match self.runs.last_mut() {
            Some(run) if run.end == row => run.end += 1,
            _ => memory::push(&mut self.runs, row..row + 1)?,
        }
        self.values.push(value)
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

    pub fn into_column(self, name: &str, rows: usize) -> Result<Column, String> {
        let mut mask = filled(rows, false)?;
        self.runs.iter().for_each(|run| mask[run.start as usize..run.end as usize].fill(true));
        let mut values = self.values;
        if mask.contains(&false) {
            let mut positions = 0..;
            let sources = mask.iter().map(|&is_present| is_present.then(|| positions.next())?);
            values = values.at_rows(sources)?;
        }
        let column = Column::of_numbers(name.into(), self.kind, values, mask.into());
        Ok(Column { dictionary: self.dictionary.map(Arc::from), ..column })
    }
}
