//! `fill`: a value for the absent cells of one column, or of all that can hold it.

use std::sync::Arc;

use mnc_graph::Operand;

use super::Literal;
use crate::cells::Cells;
use crate::memory::filled;
use crate::strings::Strings;
use crate::{Column, Decimal, Frame, Kind, Refusal, quoted};

impl Frame {
    pub(super) fn fill(&self, name: Option<&str>, operand: &Operand) -> Result<Frame, Refusal> {
        let literal = Literal::of(operand)?;
        if let Some(name) = name {
            literal.for_column(self.column(name)?)?;
        }
        let (mut frame, present) = (self.clone(), Arc::new(filled(self.rows, true)?));
        for column in &mut frame.columns {
            let is_meant = name.is_none_or(|name| name == column.name) && literal.suits(column);
            if is_meant && column.present.contains(&false) {
                let value = column.admit(literal)?;
                let values = (0..self.rows).map(|row| column.cell(row).unwrap_or(value));
                column.values = Cells::of(self.rows, values)?.into();
                column.present = present.clone();
            }
        }
        Ok(frame)
    }
}

impl Column {
    /// Widens the type or the dictionary to take the literal, and gives its cell.
    fn admit(&mut self, literal: Literal) -> Result<Decimal, Refusal> {
        match literal {
            Literal::Number(_, number) if self.kind == Kind::Raw => {
                number.scaled::<i32>(0).map(Decimal::from).ok_or_else(|| {
                    let rule = "holds raw integers, so its value has to be whole and fit int32";
                    let in_full = format!("column {} {rule}", quoted(&self.name));
                    Refusal::new(in_full, format!("a column {rule}"))
                })
            }
            Literal::Number(kind, number) => {
                self.kind = self.kind.max(kind);
                Ok(number)
            }
            Literal::Text(text) => {
                if let Some(code) = self.code(text) {
                    return Ok(code.into());
                }
                let mut dictionary = Strings::default();
                for text in self.texts().chain([text]) {
                    dictionary.push(text)?;
                }
                (self.kind, self.dictionary) = (Kind::String, Some(dictionary.into()));
                Ok((self.distinct() as i32).into())
            }
        }
    }
}
