//! Finds seeds among the repository's own files.

use std::fs;

/// The content of each file that matches a pattern below the repository's root.
pub fn files(pattern: &str) -> Vec<Vec<u8>> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let paths = glob::glob(&format!("{root}/../../{pattern}")).unwrap();
    let found: Vec<_> = paths.map(|path| fs::read(path.unwrap()).unwrap()).collect();
    assert!(!found.is_empty(), "no file matches {pattern}");
    found
}

/// One field of every `[[table]]` in the TOML files that match.
pub fn fields(pattern: &str, table: &str, field: &str) -> Vec<String> {
    let of_file = |bytes: Vec<u8>| {
        let file: toml::Table = toml::from_slice(&bytes).unwrap();
        let tables = file[table].as_array().unwrap().iter();
        Vec::from_iter(tables.map(|table| table[field].as_str().unwrap().to_owned()))
    };
    files(pattern).into_iter().flat_map(of_file).collect()
}
