//! `group`: one row for each distinct key, with an aggregate of another column.

use hashbrown::HashMap;

use super::choose;
use crate::cells::Cells;
use crate::decimal::MOST_DIGITS;
use crate::memory::{self, collected, exhausted};
use crate::{Column, Decimal, Frame, Kind, Refusal, quoted};

#[derive(Clone, Copy, PartialEq)]
enum Aggregate {
    Sum,
    Mean,
    Count,
    Min,
    Max,
}

const AGGREGATES: [(&str, Aggregate); 5] = [
    ("sum", Aggregate::Sum),
    ("mean", Aggregate::Mean),
    ("count", Aggregate::Count),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
];

struct Group {
    first_row: u32,
    count: u32,
    total: Decimal,
}

impl Group {
    /// Gives `None` if the sum cannot be held.
    fn add(&mut self, value: Decimal, aggregate: Aggregate) -> Option<()> {
        self.total = match aggregate {
            _ if self.count == 0 => value,
            Aggregate::Count => value,
            Aggregate::Min => self.total.min(value),
            Aggregate::Max => self.total.max(value),
            Aggregate::Sum | Aggregate::Mean => self.total.plus(value)?,
        };
        self.count += 1;
        Some(())
    }

    fn result(&self, aggregate: Aggregate, places: u32) -> Decimal {
        match aggregate {
            Aggregate::Count => (self.count as i32).into(),
            Aggregate::Mean => self.total.divided(self.count.max(1), places),
            Aggregate::Sum | Aggregate::Min | Aggregate::Max => self.total,
        }
    }
}

impl Frame {
    pub(super) fn group(&self, key: &str, word: &str, name: &str) -> Result<Frame, Refusal> {
        let (keys, column) = (self.column(key)?, self.column(name)?);
        let (aggregate, places) = (choose("aggregate", word, &AGGREGATES)?, self.places());
        let kind = match (aggregate, column.kind) {
            (Aggregate::Count, _) => Kind::Int,
            (_, Kind::String) => {
                return Err(Refusal::open(format!(
                    "column {} holds strings, which take only count",
                    quoted(name)
                )));
            }
            (Aggregate::Min | Aggregate::Max, kind) | (_, kind @ (Kind::Absent | Kind::Double)) => {
                kind
            }
            (Aggregate::Mean, _) if places > 0 => Kind::Double,
            (Aggregate::Sum | Aggregate::Mean, _) => Kind::Int,
        };

        let (mut groups, mut positions) = (Vec::new(), HashMap::new());
        for (row, key) in keys.cells() {
            positions.try_reserve(1).map_err(exhausted)?;
            let position = *positions.entry(key).or_insert(groups.len() as u32) as usize;
            if position == groups.len() {
                memory::push(&mut groups, Group { first_row: row, count: 0, total: 0.into() })?;
            }
            if let Some(value) = column.cell(row as usize) {
                groups[position].add(value, aggregate).ok_or_else(|| {
                    let fault = format!("a sum needs more than {MOST_DIGITS} digits");
                    Refusal::new(format!("with {}, {fault}", column.place(row as usize)), fault)
                })?;
            }
        }

        let rows = groups.len();
        let values = Cells::of(rows, groups.iter().map(|group| group.result(aggregate, places)))?;
        let present = collected(rows, groups.iter().map(|group| group.count > 0))?;
        let first_rows = collected(rows, groups.iter().map(|group| group.first_row))?;
        let columns = vec![
            keys.at_rows(&first_rows)?,
            Column::of_numbers(format!("{name}.{word}"), kind, values, present.into()),
        ];
        Ok(Frame { rows, columns, ..*self })
    }
}
