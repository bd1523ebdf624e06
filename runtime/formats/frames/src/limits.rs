//! How large a frame may be. Absent cells take room too, so a small file of sparse documents, or a
//! merge of two small frames, can ask for more memory than any machine has.

pub const MOST_CELLS: usize = 1 << 28;
pub const MOST_COLUMNS: usize = 1 << 20;
/// The document itself is the first level.
pub const MOST_LEVELS: usize = 64;
pub const MOST_NAME_BYTES: usize = 4 << 10;
/// A key is repeated in the name of every leaf below it.
pub const MOST_BYTES_OF_ALL_NAMES: usize = 64 << 20;
/// Of one string or number.
pub const MOST_TOKEN_BYTES: usize = 64 << 20;
pub const MOST_CATEGORIES: usize = 256;

#[inline]
pub fn check_size(rows: usize, columns: usize) -> Result<(), String> {
    if columns > MOST_COLUMNS {
        return Err(format!("{columns} columns pass the limit of {MOST_COLUMNS}"));
    }
    if rows.saturating_mul(columns.max(1)) > MOST_CELLS {
        return Err(format!(
            "{rows} rows of {columns} columns pass the limit of {MOST_CELLS} cells, \
             absent ones included"
        ));
    }
    Ok(())
}
