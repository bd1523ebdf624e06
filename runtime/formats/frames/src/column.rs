//! One named, typed column. Frames derived from one another share the cells that they can.

use std::sync::Arc;

use crate::Decimal;
use crate::cells::Cells;
use crate::memory::collected;
use crate::strings::Strings;

/// What a column's cells stand for. Up to `Double`, a kind widens to a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// No cell is present.
    #[default]
    Absent,
    Bool,
    Int,
    /// Differs from `Int` only in how it is written.
    Double,
    /// An int32 that reaches a flow as it is: an indicator, a pixel or a bare code.
    Raw,
    /// A code of the column's dictionary.
    String,
}

impl Kind {
    /// As the schema spells it.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Absent => "absent",
            Kind::Bool => "bool",
            Kind::Int | Kind::Raw => "int",
            Kind::Double => "double",
            Kind::String => "string",
        }
    }

    /// Whether a flow reads it at the program's scale and range.
    pub(crate) fn is_real(self) -> bool {
        match self {
            Kind::Bool | Kind::Int | Kind::Double => true,
            Kind::Absent | Kind::Raw | Kind::String => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Zero where a cell is absent.
    pub(crate) values: Arc<Cells>,
    /// Not an `Arc<[bool]>`, whose allocation cannot be refused. Two columns share it only if it
    /// speaks of the same rows.
    pub(crate) present: Arc<Vec<bool>>,
    /// Only a string column has one. Code 0 is reserved, so a code is a position plus one.
    pub(crate) dictionary: Option<Arc<Strings>>,
}

impl Column {
    pub(crate) fn of_numbers(
        name: String,
        kind: Kind,
        values: Cells,
        present: Arc<Vec<bool>>,
    ) -> Self {
        Column { name, kind, values: values.into(), present, dictionary: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn present(&self) -> &[bool] {
        &self.present
    }

    #[inline]
    pub fn cell(&self, row: usize) -> Option<Decimal> {
        self.present[row].then(|| self.values.get(row))
    }

    /// The present cells, each after its row.
    pub fn cells(&self) -> impl Iterator<Item = (u32, Decimal)> {
        (0..self.present.len()).filter_map(|row| Some((row as u32, self.cell(row)?)))
    }

    /// The string that a cell stands for, or the empty one if the column has none.
    pub fn text(&self, cell: Decimal) -> &str {
        self.dictionary.as_ref().map_or("", |dictionary| dictionary.get(entry(cell)))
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

    pub(crate) fn at_rows(&self, rows: &[u32]) -> Result<Column, String> {
        let values = self.values.at_rows(rows.iter().copied().map(Some))?;
        let present = collected(rows.len(), rows.iter().map(|&row| self.present[row as usize]))?;
        Ok(Column { values: values.into(), present: present.into(), ..self.clone() })
    }
}

/// The position in its dictionary of a string column's present cell.
#[inline]
pub(crate) fn entry(cell: Decimal) -> usize {
    cell.scaled::<usize>(0).expect("a code is a small whole number") - 1
}
