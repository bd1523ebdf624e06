//! Finds the weight files that a path names, and where each one's result goes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use mnc_formats::{Identity, Rewindable};
use walkdir::{DirEntry, WalkDir};

use super::progress::Progress;
use super::{Fault, about_file};
use crate::inspect::Format;
use crate::listed;
use crate::npy::UNZIP_ADVICE;
use crate::safetensors::header::Header;
use crate::stored::Stored;

pub struct Source {
    pub path: PathBuf,
    pub header: Header,
}

impl Source {
    pub fn about(&self, text: &str) -> String {
        about_file(&self.path, text)
    }

    pub fn bytes(&self) -> u64 {
        self.header.tensors.iter().map(Stored::bytes).sum()
    }

    /// Lends the open file for each tensor, given with its position, and says where a refusal arose.
    pub fn for_each_tensor(
        &self,
        progress: &Progress,
        mut each: impl FnMut(usize, &Stored, &mut dyn Rewindable) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut file = progress.open(&self.path).map_err(|reason| self.about(&reason))?;
        self.header.tensors.iter().enumerate().try_for_each(|(position, tensor)| {
            let place = |reason: &str| self.about(&tensor.about(reason));
            each(position, tensor, &mut file).map_err(|fault| fault.within(place))
        })
    }

    /// Like [`Source::for_each_tensor`], for a pass that writes nothing.
    pub fn map_tensors<T>(
        &self,
        progress: &Progress,
        mut each: impl FnMut(&Stored, &mut dyn Rewindable) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut file = progress.open(&self.path).map_err(|reason| self.about(&reason))?;
        let found = self.header.tensors.iter().map(|tensor| {
            each(tensor, &mut file).map_err(|reason| self.about(&tensor.about(&reason)))
        });
        found.collect()
    }
}

/// The formats that an action takes.
pub struct Accepted {
    pub names: &'static str,
    /// Gives `None` for another format.
    pub read: fn(Format, &Path, &mut File) -> Option<Result<Header, String>>,
}

pub const SAFETENSORS: Accepted = Accepted {
    names: "safetensors",
    read: |format, _, file| (format == Format::Safetensors).then(|| Header::read(file)),
};

pub struct Sources {
    /// In the order of their paths. There is at least one.
    pub files: Vec<Source>,
    /// What was skipped.
    pub notes: Vec<String>,
    folder: Option<PathBuf>,
}

impl Sources {
    /// A folder is searched whole, but for its hidden folders and an earlier result in `target`.
    pub fn find(
        root: &Path,
        target: Option<&Path>,
        accepted: &Accepted,
    ) -> Result<Sources, String> {
        let cannot_read = |path: &Path, error| format!("cannot read {}: {error}", path.display());
        let is_folder = fs::metadata(root).map_err(|error| cannot_read(root, error))?.is_dir();
        let target = target.and_then(Identity::of);
        let is_searched = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_target = || target.is_some() && target == Identity::of(entry.path());
            entry.depth() == 0 || !entry.file_type().is_dir() || !(is_hidden || is_target())
        };
        let (mut files, mut skipped, mut has_archive) = (Vec::new(), Vec::new(), false);
        let entries = WalkDir::new(root).follow_links(true).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(is_searched) {
            let entry = entry.map_err(|error| error.to_string())?;
            let path = entry.path();
            if entry.file_type().is_file() {
                let mut file = File::open(path).map_err(|error| cannot_read(path, error))?;
                let format = Format::of(&mut file).map_err(|reason| about_file(path, &reason))?;
                has_archive |= format == Some(Format::Zip);
                if let Some(header) = format.and_then(|it| (accepted.read)(it, path, &mut file)) {
                    let header = header.map_err(|reason| about_file(path, &reason))?;
                    files.push(Source { path: path.to_owned(), header });
                    continue;
                }
            }
            if !entry.file_type().is_dir() {
                skipped.push(path.display().to_string());
            }
        }
        let (names, advice) = (accepted.names, if has_archive { UNZIP_ADVICE } else { "" });
        let advice = if advice.is_empty() { String::new() } else { format!("; {advice}") };
        if files.is_empty() {
            let verdict = if is_folder { "the folder holds no" } else { "this is not a" };
            return Err(about_file(root, &format!("{verdict} {names} file{advice}")));
        }
        let note = (!skipped.is_empty()).then(|| {
            let (count, paths) = (skipped.len(), listed(skipped.iter().map(String::as_str)));
            format!("skipped {count} file(s) that are not {names}: {paths}{advice}")
        });
        Ok(Sources {
            files,
            notes: Vec::from_iter(note),
            folder: is_folder.then(|| root.to_owned()),
        })
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(Source::bytes).sum()
    }

    /// Where each file's result goes. A folder is mirrored, and a lone file goes into `target` if
    /// that names a folder.
    pub fn targets(&self, target: &Path, extension: &str) -> Result<Vec<PathBuf>, String> {
        let names_folder = target.is_dir() || target.as_os_str().as_encoded_bytes().ends_with(b"/");
        let place = |source: &Source| {
            let relative = match &self.folder {
                Some(folder) => source.path.strip_prefix(folder).ok(),
                None => source.path.file_name().map(Path::new).filter(|_| names_folder),
            };
            relative.map_or(target.to_owned(), |it| target.join(it).with_extension(extension))
        };
        let targets: Vec<_> = self.files.iter().map(place).collect();
        check_not_sources(&targets, self.files.iter().map(|source| source.path.as_path()))?;
        if let Some(folder) = &self.folder {
            check_not_originals(&targets, folder)?;
        }
        let mut taken = BTreeMap::new();
        for (source, target) in self.files.iter().zip(&targets) {
            if let Some(other) = Identity::of(target).and_then(|it| taken.insert(it, &source.path))
            {
                let [other, path, target] = [other, &source.path, target].map(|it| it.display());
                return Err(format!("{other} and {path} would both be written to {target}"));
            }
        }
        Ok(targets)
    }
}

pub fn check_not_sources<'a>(
    targets: &[impl AsRef<Path>],
    sources: impl Iterator<Item = &'a Path>,
) -> Result<(), String> {
    let sources: BTreeSet<_> = sources.filter_map(Identity::of).collect();
    let is_source = |target: &&Path| Identity::of(target).is_some_and(|it| sources.contains(&it));
    targets
        .iter()
        .map(AsRef::as_ref)
        .find(is_source)
        .map_or(Ok(()), |target| Err(replaces_source(target)))
}

/// The search leaves out the target's folder and files of other kinds. They are still the user's
/// originals, unless an action wrote them.
fn check_not_originals(targets: &[PathBuf], folder: &Path) -> Result<(), String> {
    let folder =
        fs::canonicalize(folder).map_err(|error| about_file(folder, &error.to_string()))?;
    let is_result = |mut file: File| match Format::of(&mut file) {
        Ok(Some(Format::Safetensors)) => Header::read(&mut file).is_ok_and(|it| it.is_result),
        format => format == Ok(Some(Format::Dqt)),
    };
    let is_original = |target: &&PathBuf| {
        target.is_file()
            && fs::canonicalize(target).is_ok_and(|target| target.starts_with(&folder))
            && !File::open(target).is_ok_and(is_result)
    };
    targets.iter().find(is_original).map_or(Ok(()), |target| Err(replaces_source(target)))
}

fn replaces_source(target: &Path) -> String {
    about_file(target, "the result would replace a source; name another target")
}
