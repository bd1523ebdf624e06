//! Reads the schema that Arrow's writers leave in the footer, for the types that Parquet lacks.
//!
//! It is a FlatBuffers message, of which only two fields matter. The Arrow crates would double the
//! time that a build takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub const KEY: &str = "ARROW:schema";

/// Positions in Arrow's `Message`, `Schema` and `Field` tables.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_TYPE: usize = 2;
/// The members of its `Type` union for dates, times, timestamps and durations.
const TEMPORAL: [u8; 4] = [8, 9, 10, 18];

/// For each column at the top of the schema, whether it holds times. `None` if it is malformed.
pub fn temporal_columns(encoded: &str) -> Option<Vec<bool>> {
    let bytes = STANDARD.decode(encoded).ok()?;
    // The message follows its length, which newer writers put after a mark.
    let message = Message(bytes.strip_prefix(&[0xFF; 4]).unwrap_or(&bytes).get(4..)?);
    let schema = message.follow(message.field(message.follow(0)?, MESSAGE_HEADER)?)?;
    let fields = message.follow(message.field(schema, SCHEMA_FIELDS)?)?;
    let count = u32::from_le_bytes(message.bytes(fields)?) as usize;
    let is_temporal = |position: usize| {
        let field = message.follow(fields + 4 * (position + 1))?;
        let [kind] = message.bytes(message.field(field, FIELD_TYPE)?)?;
        Some(TEMPORAL.contains(&kind))
    };
    (0..count).map(is_temporal).collect()
}

struct Message<'a>(&'a [u8]);

impl Message<'_> {
    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    /// Where the offset at this place points.
    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.bytes(at)?) as usize)
    }

    /// Where a table keeps a field, if it has it.
    fn field(&self, table: usize, position: usize) -> Option<usize> {
        let directory =
            table.checked_add_signed(-(i32::from_le_bytes(self.bytes(table)?) as isize))?;
        let entry = |at: usize| Some(usize::from(u16::from_le_bytes(self.bytes(directory + at)?)));
        let at = 2 * (position + 2);
        let offset = if at < entry(0)? { entry(at)? } else { 0 };
        (offset > 0).then_some(table + offset)
    }
}
