//! Searches a project's folders.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// The files whose names have this ending, in order. Hidden folders are left out, and so are
/// caches that say so, as Cargo's `target` does.
pub fn files_under(folder: &Path, ending: &str) -> impl Iterator<Item = walkdir::Result<PathBuf>> {
    let is_searched = |entry: &DirEntry| {
        let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
        entry.depth() == 0
            || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_cache())
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_searched);
    let is_wanted =
        move |path: &PathBuf| path.to_string_lossy().ends_with(ending) && path.is_file();
    entries
        .map(|entry| entry.map(DirEntry::into_path))
        .filter(move |found| found.as_ref().map_or(true, is_wanted))
}
