//! The names under which pandas' row labels turn up in a table, whatever its format.

/// Whether only an index gets this name. `Unnamed: 0` is one that was read back as a column.
pub fn is_index_name(name: &[u8]) -> bool {
    let is_digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    if let Some(copy) = name.strip_prefix(b"Unnamed: 0") {
        return copy.is_empty() || copy.strip_prefix(b".").is_some_and(is_digits);
    }
    name.strip_prefix(b"__index_level_")
        .and_then(|it| it.strip_suffix(b"__"))
        .is_some_and(is_digits)
}

/// How many of the first columns have no name, or the one that pandas makes up for that.
pub fn unnamed_at_start<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> usize {
    let is_unnamed = |name: &&[u8]| name.is_empty() || name.starts_with(b"Unnamed: ");
    names.into_iter().take_while(is_unnamed).count()
}
