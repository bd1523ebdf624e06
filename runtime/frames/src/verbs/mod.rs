//! Derives one frame from others, in time that grows with the cells read and written.

mod filter;
mod group;
mod merge;
mod onehot;

use hashbrown::HashMap;
use mnc_graph::Verb;

use crate::{Frame, limits, quoted};

impl Frame {
    /// `other` is the second frame of a `merge`.
    pub fn apply(&self, verb: &Verb, other: Option<&Frame>) -> Result<Frame, String> {
        let (name, derived) = match verb {
            Verb::Filter { column, comparison, operand } => {
                ("filter", self.filter(column, comparison, operand))
            }
            Verb::Columns(names) => ("cols", self.cols(names)),
            Verb::Group { key, aggregate, column } => ("group", self.group(key, aggregate, column)),
            Verb::Merge { key } => {
                ("merge", self.merge(other.ok_or("merge needs two frames")?, key))
            }
            Verb::OneHot { column } => ("onehot", self.onehot(column)),
        };
        derived.map_err(|cause| format!("{name}: {cause}"))
    }

    pub(crate) fn cols(&self, names: &[String]) -> Result<Frame, String> {
        limits::check_size(self.rows, names.len())?;
        // Reversed, so that the first column of a name is the one kept.
        let by_name: HashMap<_, _> =
            self.columns.iter().rev().map(|column| (column.name(), column)).collect();
        let find = |name: &String| match by_name.get(name.as_str()) {
            Some(&column) => Ok(column.clone()),
            None => Err(self.lacks(name)),
        };
        Ok(Frame { columns: names.iter().map(find).collect::<Result<_, _>>()?, ..*self })
    }
}

/// Looks up a word that an argument has to be one of.
fn choose<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|(name, _)| *name == word).map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|&(name, _)| name)).join(", ");
        format!("unknown {what} {}; use one of {names}", quoted(word))
    })
}
