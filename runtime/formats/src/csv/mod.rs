//! Tables of numbers, as programs, spreadsheets and people save them.
//!
//! Reading looks at the first rows to find the separator (`separator`), then the preamble and the
//! header (`layout`), then the selected columns (`selector`). One pass converts the cells (`body`),
//! by a short cut where a line is `plain`. A second is needed only if the decimal mark (`marks`)
//! proves an earlier guess wrong.

mod body;
mod cell;
mod layout;
mod marks;
mod plain;
mod rows;
mod selector;
mod separator;
mod text;
mod write;

use mnc_graph::Scale;

pub use write::Table;

use crate::{Loaded, Rewindable};

/// Reads the columns that `selector` names, or all of them, as a tensor of rank 2.
pub fn read(source: &mut dyn Rewindable, selector: &str, scale: Scale) -> Result<Loaded, String> {
    let mut notes = Vec::from_iter(text::encoding_note(source)?);
    let layout = separator::find_layout(source, &selector::parse(selector)?)?;
    notes.extend_from_slice(&layout.notes);
    let data = body::read(source, &layout, scale, &mut notes)?;
    let width = layout.columns.len();
    Loaded::new(&[(data.len() / width) as i64, width as i64], data, notes)
}

/// Why a file is refused. The line ranks the separators by how far each of them got.
struct Fault {
    line: u64,
    message: String,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Fault { line: 0, message }
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.message
    }
}
