//! The columns that make a tensor, and the number in each of their cells.

use super::cell::{self, Kind};
use super::layout::{Layout, Role};
use super::rows::Row;
use super::selector::{self, Item};
use super::{Fault, totals};
use crate::number::{Mark, Number};

const SELECT_OTHERS: &str = r#"select the others, as in csv("data.csv", "2,3")"#;

pub struct Selection {
    /// In the order of the result.
    pub columns: Vec<usize>,
    /// The columns that are left out for being blank, and so have to stay blank.
    pub blank: Vec<usize>,
    pub is_explicit: bool,
    pub notes: Vec<String>,
}

impl Selection {
    /// Refuses a layout under which the first rows of data do not give numbers.
    pub fn new(layout: &Layout, data: &[Row], items: &[Item]) -> Result<Selection, Fault> {
        let selection = match items {
            [] => Selection::of_values(layout, data)?,
            _ => {
                let mut notes = Vec::new();
                let columns =
                    selector::resolve(items, layout.names.as_deref(), layout.width, &mut notes)
                        .map_err(|message| data[0].fault(message))?;
                Selection { columns, blank: Vec::new(), is_explicit: true, notes }
            }
        };
        for (position, row) in data.iter().enumerate() {
            layout.check_width(row)?;
            let is_last = position > 0 && position + 1 == data.len();
            if !(is_last && totals::may_be_total(row, layout)) {
                let check = |&column: &usize| selection.number(layout, row, column).map(drop);
                selection.columns.iter().try_for_each(check)?;
            }
        }
        Ok(selection)
    }

    fn of_values(layout: &Layout, data: &[Row]) -> Result<Selection, Fault> {
        let is_read = |&at: &usize| matches!(layout.roles[at], Role::Values | Role::Booleans(_));
        let columns = Vec::from_iter((0..layout.cells()).filter(is_read));
        let (index, blank) = (layout.columns_with(Role::Index), layout.columns_with(Role::Blank));
        if columns.is_empty() {
            let advice = "to read it, select it by position";
            return Err(data[0].fault(format!("the table has only an index; {advice}")));
        }
        let mut notes = Vec::new();
        for &column in &index {
            if layout.names.as_ref().is_some_and(|names| names[column].is_empty()) {
                refuse_measurements_as_index(data, column)?;
            }
        }
        notes.extend(match index[..] {
            [] => None,
            [column] => Some(format!("column {} is an index of the rows, skipped", column + 1)),
            _ => Some(format!("{} columns are an index of the rows, skipped", index.len())),
        });
        if !blank.is_empty() {
            notes.push(format!("{} empty column(s) dropped", blank.len()));
        }
        Ok(Selection { columns, blank, is_explicit: false, notes })
    }

    #[inline]
    pub fn number(&self, layout: &Layout, row: &Row, column: usize) -> Result<Number, Fault> {
        let cell = row.cell(column);
        let truth = || match layout.roles[column] {
            Role::Booleans(spelling) => spelling.read(cell),
            Role::Values | Role::Index | Role::Blank => None,
        };
        cell::number(cell)
            .or_else(|| Some(Number::Whole(i64::from(truth()?).into())))
            .ok_or_else(|| self.not_a_number(layout, row, column))
    }

    #[cold]
    fn not_a_number(&self, layout: &Layout, row: &Row, column: usize) -> Fault {
        let cell = row.cell(column);
        let is_below_header = layout.names.is_some() && row.line() == layout.first_line;
        let may_be_units = is_below_header && !row.holds(Kind::Number);
        let units = if may_be_units { "; if this line holds units, remove it" } else { "" };
        if cell.is_empty() {
            return row.fault(format!("empty cell at {}{units}", row.place(column)));
        }
        let text = String::from_utf8_lossy(cell);
        let is_number = |text: &str| Number::scan(text.as_bytes()).is_some();
        let is_dressing = |it: char| !(it.is_alphanumeric() || ".,".contains(it));
        let is_text_column = row.line() == layout.first_line && cell::kind(cell) == Kind::Word;
        let advice = if is_number(&text.replace(char::is_whitespace, "")) {
            "; save the numbers without spaces in them".to_owned()
        } else if is_number(text.trim_matches(is_dressing)) {
            "; save plain numbers such as -1.5, without currency signs, % or brackets".to_owned()
        } else if is_text_column && layout.width > 1 && !self.is_explicit {
            format!("; to leave a column out, {SELECT_OTHERS}")
        } else {
            units.to_owned()
        };
        row.fault(format!("non-numeric cell {}{advice}", row.cite(column)))
    }
}

/// Row numbers, dates and words are labels. Other numbers may be data whose name was left out.
fn refuse_measurements_as_index(data: &[Row], column: usize) -> Result<(), Fault> {
    let is_measurement = |row: &&Row| {
        let Some(number) = Number::scan(row.cell(column)) else { return false };
        let real = number.value(Mark::Point).or(number.value(Mark::Comma));
        real.is_some_and(|real| !matches!(real.round(), (0.., false)))
    };
    let Some(row) = data.iter().find(is_measurement) else { return Ok(()) };
    Err(row.fault(format!(
        "{} is in a column with no name, which may be an index or data; \
         name it to read it, or {SELECT_OTHERS}",
        row.cite(column)
    )))
}
