//! One named, typed column. Frames derived from one another share the cells that they can.

use std::sync::Arc;

use crate::memory::collected;
use crate::strings::Strings;

/// A numeric kind widens to a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// No cell is present.
    #[default]
    Absent,
    Bool,
    /// Stored as it is, whatever `quantres` says.
    Int,
    /// Stored with `quantres` decimals.
    Double,
    /// Stored as a code of the column's dictionary.
    String,
}

impl Kind {
    /// As the schema spells it.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Absent => "absent",
            Kind::Bool => "bool",
            Kind::Int => "int",
            Kind::Double => "double",
            Kind::String => "string",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Not an `Arc<[i32]>`, whose allocation cannot be refused.
    pub(crate) values: Arc<Vec<i32>>,
    pub(crate) present: Arc<Vec<bool>>,
    /// Only a string column has one. Code 0 is reserved, so a code is a position plus one.
    pub(crate) dictionary: Option<Arc<Strings>>,
    /// How many values were clamped when the column was read.
    pub(crate) clamped: u64,
}

impl Column {
    pub(crate) fn of_numbers(
        name: String,
        kind: Kind,
        values: Vec<i32>,
        present: Arc<Vec<bool>>,
    ) -> Self {
        Column { name, kind, values: values.into(), present, dictionary: None, clamped: 0 }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The stored integers, with 0 where a cell is absent.
    pub fn values(&self) -> &[i32] {
        &self.values
    }

    pub fn present(&self) -> &[bool] {
        &self.present
    }

    /// The string that a code stands for. Code 0 gives the empty one.
    pub fn text(&self, code: i32) -> &str {
        match &self.dictionary {
            Some(dictionary) if code > 0 => dictionary.get(code as usize - 1),
            _ => "",
        }
    }

    pub(crate) fn code(&self, text: &str) -> Option<i32> {
        Some(self.dictionary.as_ref()?.position(text.as_bytes())? as i32 + 1)
    }

    /// The dictionary from code 1 on.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.dictionary.iter().flat_map(|dictionary| dictionary.iter())
    }

    pub(crate) fn distinct(&self) -> usize {
        self.dictionary.as_ref().map_or(0, |dictionary| dictionary.len())
    }

    pub(crate) fn missing(&self) -> usize {
        self.present.iter().filter(|&&is_present| !is_present).count()
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize) -> Option<i32> {
        self.present[row].then(|| self.values[row])
    }

    /// The present cells, each after its row.
    pub(crate) fn cells(&self) -> impl Iterator<Item = (u32, i32)> {
        (0..self.values.len()).filter_map(|row| Some((row as u32, self.cell(row)?)))
    }

    pub(crate) fn at_rows(&self, rows: &[u32]) -> Result<Column, String> {
        let (values, present) = (self.values(), self.present());
        let values = collected(rows.len(), rows.iter().map(|&row| values[row as usize]))?;
        let present = collected(rows.len(), rows.iter().map(|&row| present[row as usize]))?;
        Ok(Column { values: values.into(), present: present.into(), ..self.clone() })
    }
}
