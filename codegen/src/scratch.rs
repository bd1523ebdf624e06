//! A temporary folder, for the tools and loaders that take only files.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use mnc_graph::Failure;
use tempfile::TempDir;

/// It is removed with this value.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self, Failure> {
        TempDir::with_prefix("mnc-").map(Scratch).map_err(Scratch::unusable)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf, Failure> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map(|()| path).map_err(Scratch::unusable)
    }

    pub fn unusable(cause: impl Display) -> Failure {
        let folder = env::temp_dir();
        Failure::Usage(format!(
            "cannot use the temporary folder {}: {cause}; set TMPDIR",
            folder.display()
        ))
    }
}
