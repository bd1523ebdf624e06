//! Tells whether two paths lead to one file, however they are spelt or linked.

use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use crate::files::{follow_links, standard_stream};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// For a file that is not there yet, the way to it from the nearest folder that is.
    rest: PathBuf,
}

impl Identity {
    /// Devices, pipes and the process's own streams have none, since writing replaces nothing.
    pub fn of(path: &Path) -> Option<Identity> {
        if let Ok(found) = path.metadata() {
            let is_stored = found.is_dir() || found.is_file() && standard_stream(&found).is_none();
            let identity = Identity { device: found.dev(), inode: found.ino(), rest: "".into() };
            return is_stored.then_some(identity);
        }
        let path = path::absolute(follow_links(path)).ok()?;
        path.ancestors().find_map(|folder| {
            let (found, rest) = (folder.metadata().ok()?, path.strip_prefix(folder).ok()?);
            Some(Identity { device: found.dev(), inode: found.ino(), rest: rest.into() })
        })
    }
}
