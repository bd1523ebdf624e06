//! The files that one action writes. None takes its name until all are whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use mnc_formats::{Staged, stage};

use super::Fault;

/// Dropping it before [`Results::commit`] leaves every file and folder as it was.
#[derive(Default)]
pub struct Results {
    files: Vec<(PathBuf, Staged)>,
    /// Each comes after the one that holds it.
    new_folders: Vec<PathBuf>,
}

impl Results {
    /// Lends the file that will replace `path`.
    pub fn add<T>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&File) -> Result<T, Fault>,
    ) -> Result<T, String> {
        self.make_folder(path.parent().unwrap_or(path))?;
        let mut outcome = None;
        let staged = stage(path, |file| {
            let written = outcome.insert(write(file)).as_ref();
            written.map(drop).map_err(|_| io::ErrorKind::Other.into())
        });
        match (outcome, staged) {
            (Some(Err(Fault::Refused(reason))), _) => Err(reason),
            (Some(Err(Fault::Write(error))), _) | (_, Err(error)) => Err(cannot_write(path, error)),
            (Some(Ok(written)), Ok(staged)) => {
                self.files.push((path.to_owned(), staged));
                Ok(written)
            }
            (None, Ok(_)) => unreachable!("a file is staged only after it is written"),
        }
    }

    pub fn commit(mut self) -> Result<(), String> {
        for (path, staged) in self.files.drain(..) {
            staged.commit().map_err(|error| cannot_write(&path, error))?;
        }
        self.new_folders.clear();
        Ok(())
    }

    fn make_folder(&mut self, folder: &Path) -> Result<(), String> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
        let missing = Vec::from_iter(folder.ancestors().take_while(is_missing));
        // Until `new` is made, `new/../source` seems not to exist, and so passes for no source.
        if missing.iter().any(|folder| folder.ends_with("..")) {
            let reason = "its `..` follows a folder that does not exist";
            return Err(format!("cannot make {}: {reason}", folder.display()));
        }
        for folder in missing.into_iter().rev() {
            fs::create_dir_all(folder)
                .map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
            self.new_folders.push(folder.to_owned());
        }
        Ok(())
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.files.clear();
        // A folder that something else has written to is not empty, and stays.
        self.new_folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
