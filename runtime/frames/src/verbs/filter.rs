//! `filter`: the rows whose cell is present and passes a comparison.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use mnc_formats::decimal::Real;
use mnc_graph::Operand;

use super::choose;
use crate::memory::{collected, try_collected};
use crate::{Column, Frame, Kind, quoted};

const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("eq", &[Equal]),
    ("ne", &[Less, Greater]),
    ("lt", &[Less]),
    ("le", &[Less, Equal]),
    ("gt", &[Greater]),
    ("ge", &[Greater, Equal]),
];

impl Frame {
    pub(super) fn filter(
        &self,
        name: &str,
        comparison: &str,
        operand: &Operand,
    ) -> Result<Frame, String> {
        let column = self.column(name)?;
        let passing = choose("comparison", comparison, &COMPARISONS)?;
        if column.kind == Kind::String && !matches!(comparison, "eq" | "ne") {
            return Err(format!(
                "column {} holds strings, which take only eq and ne",
                quoted(name)
            ));
        }
        let halves = in_halves(operand, column, self.places)?;
        let passes = |value: i32| passing.contains(&(2 * i128::from(value)).cmp(&halves));
        let rows = column.cells().filter(|&(_, value)| passes(value)).map(|(row, _)| row);
        let rows = collected(self.rows, rows)?;
        let columns = self.columns.iter().map(|column| column.at_rows(&rows));
        let columns = try_collected(self.columns.len(), columns)?;
        Ok(Frame { rows: rows.len(), columns, ..*self })
    }
}

/// Twice the operand in the column's stored units. It is odd if it lies between two stored values.
fn in_halves(operand: &Operand, column: &Column, places: u32) -> Result<i128, String> {
    let (name, kind) = (quoted(&column.name), column.kind);
    let real = match (operand, kind) {
        // No present cell has code 0, so a string that the dictionary lacks equals nothing.
        (Operand::Text(text), Kind::String | Kind::Absent) => {
            return Ok(2 * i128::from(column.code(text).unwrap_or(0)));
        }
        (Operand::Text(text), _) => {
            let (kind, text) = (kind.name(), quoted(text));
            return Err(format!("column {name} has type {kind}, but {text} is a string"));
        }
        (_, Kind::String) => {
            return Err(format!("column {name} holds strings, so compare it with a quoted string"));
        }
        (Operand::Stored(stored), _) => return Ok(2 * i128::from(*stored)),
        (Operand::Boolean(truth), _) => Real::from(i64::from(*truth)),
        (Operand::Real(text), _) => {
            Real::parse(text.as_bytes()).ok_or_else(|| format!("{} is no number", quoted(text)))?
        }
    };
    Ok(match real.reduced() {
        // Rounded as the cells were, so that a value equals the text that it was read from.
        _ if kind == Kind::Double => 2 * i128::from(real.times_ten_to(places.into()).rounded()),
        (_, 0..) => 2 * i128::from(real.rounded()),
        (digits, exponent) => {
            let dropped = u32::try_from(exponent.unsigned_abs()).unwrap_or(u32::MAX);
            2 * digits.div_euclid(10_i128.saturating_pow(dropped)) + 1
        }
    })
}
