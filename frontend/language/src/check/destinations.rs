//! Finds the `out::` lines that write one file, as far as the text of their paths shows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Component, Path, PathBuf};

/// The files that the `out::` lines so far write.
#[derive(Default)]
pub struct Destinations<'a>(HashMap<PathBuf, Claim<'a>>);

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// The name after `out::`.
    pub name: &'a str,
    pub path: &'a str,
    /// Whether it adds a tensor to a `.dqt`, which holds any number of them.
    pub is_export: bool,
}

impl<'a> Destinations<'a> {
    /// Gives the path to write, or the earlier line that this one would overwrite. Exports to one
    /// file all get the first spelling, by which the run gathers them.
    pub fn claim(&mut self, claim: Claim<'a>) -> Result<&'a str, Claim<'a>> {
        let path = normalised(claim.path);
        if is_stream(&path) {
            return Ok(claim.path);
        }
        match self.0.entry(path) {
            Entry::Vacant(free) => Ok(free.insert(claim).path),
            Entry::Occupied(first) if first.get().is_export && claim.is_export => {
                Ok(first.get().path)
            }
            Entry::Occupied(first) => Err(*first.get()),
        }
    }
}

/// Keeps each `..`, since only the run can tell where it leads after a link.
fn normalised(path: &str) -> PathBuf {
    Path::new(path).components().filter(|&component| component != Component::CurDir).collect()
}

/// A device or an open descriptor, where one write follows another.
fn is_stream(path: &Path) -> bool {
    (path.starts_with("/dev") && !path.starts_with("/dev/shm")) || path.starts_with("/proc/self/fd")
}
