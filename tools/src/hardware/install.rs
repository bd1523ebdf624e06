//! Puts a circuit's files into its folder, and loses none of the user's.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use mnc_graph::Failure;
use mnc_hw::Folder;

pub struct Installation<'a> {
    root: &'a Path,
    files: &'a [(String, String)],
    /// What an earlier build wrote there, and this one does not.
    stale: Vec<PathBuf>,
}

impl<'a> Installation<'a> {
    /// Refuses to replace a file that the folder's report does not list.
    pub fn plan(root: &'a Path, files: &'a [(String, String)]) -> Result<Self, Failure> {
        let report = fs::read(root.join(Folder::REPORT)).ok();
        let listed = report.and_then(|report| Folder::files_listed_in(&report));
        let earlier =
            listed.map_or(Vec::new(), |files| [files, vec![Folder::REPORT.into()]].concat());
        let foreign = files.iter().map(|(path, _)| path).filter(|path| !earlier.contains(path));
        let complaint = match foreign.map(|path| root.join(path)).find(|path| path.exists()) {
            Some(path) => Some((path, "mnc did not generate that file")),
            None => {
                (root.exists() && !root.is_dir()).then(|| (root.into(), "that is not a folder"))
            }
        };
        if let Some((path, complaint)) = complaint {
            return Err(Failure::Usage(format!(
                "cannot write to {}: {complaint}; give another path with -o",
                path.display()
            )));
        }
        let is_inside = |path: &&String| {
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let stale = earlier.iter().filter(|&old| files.iter().all(|(path, _)| path != old));
        let stale = stale.filter(is_inside).map(|path| root.join(path)).collect();
        Ok(Installation { root, files, stale })
    }

    /// The report goes first, so that a build that is cut short can be made again.
    pub fn write(&self) -> Result<(), Failure> {
        for path in &self.stale {
            // One that is already gone is as good.
            let _ = fs::remove_file(path);
        }
        self.files.iter().rev().try_for_each(|(path, text)| {
            let path = self.root.join(path);
            let write = || -> io::Result<()> {
                path.parent().map(fs::create_dir_all).transpose()?;
                mnc_host::write_atomically(&path, |file| file.write_all(text.as_bytes()))
            };
            write().map_err(|error| {
                Failure::Refused(format!("cannot write {}: {error}", path.display()))
            })
        })
    }
}
