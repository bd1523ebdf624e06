//! `group`: one row for each distinct key, with an aggregate of another column.

use hashbrown::HashMap;

use super::choose;
use crate::memory::{self, collected, exhausted, try_collected};
use crate::{Column, Frame, Kind, quoted};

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

/// A frame has too few cells for a sum to leave int64.
struct Group {
    first_row: u32,
    count: u32,
    total: i64,
}

impl Group {
    fn add(&mut self, value: i64, aggregate: Aggregate) {
        self.total = match aggregate {
            _ if self.count == 0 => value,
            Aggregate::Min => self.total.min(value),
            Aggregate::Max => self.total.max(value),
            _ => self.total + value,
        };
        self.count += 1;
    }

    fn result(&self, aggregate: Aggregate) -> i64 {
        match aggregate {
            Aggregate::Count => self.count.into(),
            Aggregate::Mean => self.total / i64::from(self.count.max(1)),
            _ => self.total,
        }
    }
}

impl Frame {
    pub(super) fn group(&self, key: &str, word: &str, name: &str) -> Result<Frame, String> {
        let (keys, column) = (self.column(key)?, self.column(name)?);
        let aggregate = choose("aggregate", word, &AGGREGATES)?;
        let kind = match (aggregate, column.kind) {
            (Aggregate::Count, _) | (Aggregate::Sum | Aggregate::Mean, Kind::Bool) => Kind::Int,
            (_, Kind::String) => {
                return Err(format!(
                    "column {} holds strings, which take only count",
                    quoted(name)
                ));
            }
            (_, kind) => kind,
        };

        let (mut groups, mut positions) = (Vec::new(), HashMap::new());
        for (row, key) in keys.cells() {
            positions.try_reserve(1).map_err(exhausted)?;
            let position = *positions.entry(key).or_insert(groups.len() as u32);
            if position as usize == groups.len() {
                memory::push(&mut groups, Group { first_row: row, count: 0, total: 0 })?;
            }
            if let Some(value) = column.cell(row as usize) {
                groups[position as usize].add(value.into(), aggregate);
            }
        }

        let narrowed = |group: &Group| {
            let (result, row) = (group.result(aggregate), group.first_row);
            i32::try_from(result).map_err(|_| {
                let name = quoted(name);
                format!("the sum of {name} for the key of row {row} is {result}, outside int32")
            })
        };
        let rows = groups.len();
        let values = try_collected(rows, groups.iter().map(narrowed))?;
        let present = collected(rows, groups.iter().map(|group| group.count > 0))?;
        let first_rows = collected(rows, groups.iter().map(|group| group.first_row))?;
        let columns = vec![
            Column { clamped: 0, ..keys.at_rows(&first_rows)? },
            Column::of_numbers(format!("{name}.{word}"), kind, values, present.into()),
        ];
        Ok(Frame { rows, columns, ..*self })
    }
}
