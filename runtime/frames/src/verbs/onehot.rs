//! `onehot`: an indicator for each string of a column's dictionary.

use hashbrown::HashSet;

use crate::limits::{self, MOST_CATEGORIES};
use crate::{Column, Frame, Kind, quoted};

impl Frame {
    pub(super) fn onehot(&self, name: &str) -> Result<Frame, String> {
        let position = self.position(name)?;
        let source = &self.columns[position];
        let (shown, distinct) = (quoted(name), source.distinct());
        if source.kind != Kind::String {
            return Err(format!("column {shown} has type {}, not string", source.kind.name()));
        }
        if distinct > MOST_CATEGORIES {
            return Err(format!(
                "column {shown} has {distinct} distinct strings, and the limit is {MOST_CATEGORIES}"
            ));
        }
        limits::check_size(self.rows, self.columns.len() - 1 + distinct)?;

        let names = Vec::from_iter(source.texts().map(|text| format!("{name}.{text}")));
        let taken: HashSet<_> = self.columns.iter().map(Column::name).collect();
        if let Some(clash) = names.iter().find(|name| taken.contains(name.as_str())) {
            return Err(format!(
                "the frame already has a column {}; drop it with cols",
                quoted(clash)
            ));
        }
        let indicators = names.into_iter().zip(1..).map(|(name, code)| {
            let values = source.values.iter().map(|&value| i32::from(value == code)).collect();
            Column::of_numbers(name, Kind::Int, values, source.present.clone())
        });
        let mut columns = self.columns.clone();
        columns.splice(position..=position, indicators);
        Ok(Frame { columns, ..*self })
    }
}
