//! Where a build's files go, and the writing of them.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use mnc_graph::Failure;

use super::Emit;

pub struct Destination {
    /// `None` is standard output.
    pub artifact: Option<PathBuf>,
    pub header: Option<PathBuf>,
}

impl Destination {
    /// Refuses, before anything is compiled, a place where a file of the user's would be lost.
    pub fn of(source: &Path, output: Option<&Path>, emit: Emit) -> Result<Self, Failure> {
        let named_after_source =
            || Some(Path::new(source.file_name()?).with_extension(emit.extension()?));
        let path = output.map(Path::to_owned).or_else(named_after_source);
        let Some(path) = path.filter(|path| path != "-" || emit.extension().is_some()) else {
            return Ok(Destination { artifact: None, header: None });
        };
        // A device or a pipe has no place beside it.
        let is_ordinary = path.is_file() || !path.exists();
        let header = (emit.has_header() && is_ordinary).then(|| path.with_extension("h"));
        let identity = |path: &Path| path.metadata().ok().map(|facts| (facts.dev(), facts.ino()));
        let is_foreign = |text: Vec<u8>| {
            !text.is_empty() && !text.starts_with(mnc_codegen::HEADER_OPENING.as_bytes())
        };
        let (place, complaint) = match &header {
            _ if path == Path::new("-") => (&path, "only text can go to standard output"),
            _ if path.is_dir() && emit != Emit::Hw => (&path, "that is a folder"),
            _ if path.exists() && identity(&path) == identity(source) => {
                (&path, "that is the source")
            }
            Some(header) if *header == path => (header, "the header goes there"),
            Some(header) if fs::read(header).is_ok_and(is_foreign) => {
                (header, "mnc did not generate that file")
            }
            _ => return Ok(Destination { artifact: Some(path), header }),
        };
        Err(Failure::Usage(format!(
            "cannot write to {}: {complaint}; give another path with -o",
            place.display()
        )))
    }
}

pub fn write(path: &Path, bytes: &[u8], is_executable: bool) -> Result<(), Failure> {
    let attempt = || -> io::Result<()> {
        mnc_host::write_atomically(path, |file| file.write_all(bytes))?;
        let facts = fs::metadata(path)?;
        if is_executable && facts.is_file() {
            // Whoever may read it may run it.
            fs::set_permissions(
                path,
                Permissions::from_mode(facts.mode() | (facts.mode() & 0o444) >> 2),
            )?;
        }
        Ok(())
    };
    attempt().map_err(|error| Failure::Refused(format!("cannot write {}: {error}", path.display())))
}
