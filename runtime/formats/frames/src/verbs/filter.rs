//! `filter`: the rows whose cell is present and passes a comparison.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use mnc_graph::Operand;

use super::{Literal, choose};
use crate::memory::{collected, try_collected};
use crate::{Frame, Kind, Refusal, quoted};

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
    ) -> Result<Frame, Refusal> {
        let column = self.column(name)?;
        let passing = choose("comparison", comparison, &COMPARISONS)?;
        let bound = match Literal::of(operand)?.for_column(column)? {
            Literal::Number(_, number) => number,
            // No present cell has code 0, so a string that the dictionary lacks equals nothing.
            Literal::Text(text) => column.code(text).unwrap_or(0).into(),
        };
        if column.kind == Kind::String && !matches!(comparison, "eq" | "ne") {
            return Err(Refusal::open(format!(
                "column {} holds strings, which take only eq and ne",
                quoted(name)
            )));
        }
        let passed = column.cells().filter(|(_, value)| passing.contains(&value.cmp(&bound)));
        let rows = collected(self.rows, passed.map(|(row, _)| row))?;
        let columns = self.columns.iter().map(|column| column.at_rows(&rows));
        let columns = try_collected(self.columns.len(), columns)?;
        Ok(Frame { rows: rows.len(), columns, ..*self })
    }
}
