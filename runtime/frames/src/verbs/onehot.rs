//! `onehot`: an indicator for each string of a column's dictionary.

use hashbrown::HashSet;

use crate::limits::{self, MOST_CATEGORIES};
use crate::memory::{collected, try_collected};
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
        let width = self.columns.len() - 1 + distinct;
        limits::check_size(self.rows, width)?;

        let names = Vec::from_iter(source.texts().map(|text| format!("{name}.{text}")));
        let taken: HashSet<_> = self.columns.iter().map(Column::name).collect();
        if let Some(clash) = names.iter().find(|name| taken.contains(name.as_str())) {
            return Err(format!(
                "the frame already has a column {}; drop it with cols",
                quoted(clash)
            ));
        }
        let indicators = names.into_iter().zip(1..).map(|(name, code)| {
            let values = source.values.iter().map(|&value| i32::from(value == code));
            let values = collected(self.rows, values)?;
            Ok(Column::of_numbers(name, Kind::Int, values, source.present.clone()))
        });
        let [before, after] = [&self.columns[..position], &self.columns[position + 1..]]
            .map(|kept| kept.iter().cloned().map(Ok));
        let columns = try_collected(width, before.chain(indicators).chain(after))?;
        Ok(Frame { columns, ..*self })
    }
}
