//! `cast`: a string column as the numbers that it spells, or as its bare codes.

use mnc_formats::csv::{CellKind, cell_kind};

use super::choose;
use crate::cells::Cells;
use crate::memory::collected;
use crate::spelling::{Number, Spelling};
use crate::{Column, Decimal, Frame, Kind, Refusal, quoted};

type Cast = fn(&Column) -> Result<Column, Refusal>;

const CASTS: [(&str, Cast); 2] = [("number", Column::as_numbers), ("code", Column::as_codes)];

impl Frame {
    pub(super) fn cast(&self, name: &str, target: &str) -> Result<Frame, Refusal> {
        let (position, cast) = (self.position(name)?, choose("cast", target, &CASTS)?);
        let mut frame = self.clone();
        frame.columns[position] = cast(&self.columns[position])?;
        Ok(frame)
    }
}

impl Column {
    fn as_codes(&self) -> Result<Column, Refusal> {
        if !matches!(self.kind, Kind::String | Kind::Absent) {
            return Err(self.holds_no_strings());
        }
        Ok(Column { kind: Kind::Raw, dictionary: None, ..self.clone() })
    }

    /// Numbers pass, so that one program reads a file with quotes and one without.
    fn as_numbers(&self) -> Result<Column, Refusal> {
        if self.kind != Kind::String {
            let kind = if self.kind == Kind::Raw { Kind::Int } else { self.kind };
            return Ok(Column { kind, ..self.clone() });
        }
        let rows = self.present.len();
        let (mut kind, mut values) = (Kind::Absent, Cells::default());
        let mut present = collected(rows, std::iter::empty())?;
        for row in 0..rows {
            let number = spelt(self.cell(row).map_or("", |cell| self.text(cell)));
            let number = number.map_err(|cause| {
                Refusal::new(
                    format!("{}: {cause}", self.place(row)),
                    format!("a cell of column {} is no number", quoted(&self.name)),
                )
            })?;
            kind = number.map_or(kind, |number| kind.max(number.kind));
            values.push(number.map_or(Decimal::default(), |number| number.value))?;
            present.push(number.is_some());
        }
        // Where no cell went absent, the earlier frame's mask still serves.
        let present = if present == **self.present { self.present.clone() } else { present.into() };
        Ok(Column::of_numbers(self.name.clone(), kind, values, present))
    }
}

/// Gives `None` for a string that stands for an absent cell.
fn spelt(text: &str) -> Result<Option<Number>, String> {
    let bytes = text.trim().as_bytes();
    if let Some(spelling) = Spelling::of(bytes) {
        return spelling.number().map(Some);
    }
    match cell_kind(bytes) {
        CellKind::Gap => Ok(None),
        CellKind::Number => Err(format!(
            "{} is no plain number; save it as in -1200.5, with a decimal point and no groups",
            quoted(text)
        )),
        CellKind::Word => Err(format!("{} is no number", quoted(text))),
    }
}
