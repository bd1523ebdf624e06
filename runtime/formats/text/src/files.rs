//! Opens a file so that it can be read twice, and writes one so that a reader sees all or none.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Cursor, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use crate::{BUFFER_BYTES, Rewindable};

/// A pipe cannot be read twice, so its bytes are kept in memory.
pub fn open(path: &Path) -> io::Result<Box<dyn Rewindable>> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(Box::new(file));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Box::new(Cursor::new(bytes)))
}

/// Writes a temporary file beside the destination and renames it, so a failure leaves the old
/// content. An existing file keeps its permissions, and a symbolic link stays one. Devices, pipes
/// and the process's own streams cannot be replaced, and are written in place.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    stage(path, |file| {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, file);
        write(&mut buffered)?;
        buffered.flush()
    })?
    .commit()
}

/// A whole file that waits for its name, or nothing if it was written in place. Dropping it leaves
/// the destination as it was.
#[must_use]
pub struct Staged(Option<(tempfile::TempPath, PathBuf)>);

impl Staged {
    pub fn commit(self) -> io::Result<()> {
        self.0.map_or(Ok(()), |(temporary, destination)| Ok(temporary.persist(destination)?))
    }
}

/// The first half of [`write_atomically`], which lends the unbuffered file. Unless it is written in
/// place, the writer can seek in it and read it back.
pub fn stage(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<Staged> {
    let existing = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        metadata => Some(metadata?),
    };
    if let Some(existing) = &existing {
        if let Some(stream) = standard_stream(existing) {
            return write(&stream).map(|()| Staged(None));
        }
        if !existing.is_file() || path.starts_with("/dev/fd") {
            return write(&File::create(path)?).map(|()| Staged(None));
        }
        // Renaming asks only the folder for permission.
        if existing.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
    }
    let destination = follow_links(path);
    let folder = destination.parent().unwrap_or(Path::new("."));
    // `create_new` gives ordinary permissions, where tempfile's own files are private.
    let temporary =
        tempfile::Builder::new().prefix(".mnc").make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        // Only root may give a file away, and anybody else gets one of their own.
        let _ = fchown(temporary.as_file(), Some(existing.uid()), Some(existing.gid()));
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    write(temporary.as_file())?;
    Ok(Staged(Some((temporary.into_temp_path(), destination))))
}

/// Stdout or stderr, if it is this very file. Opening it anew would lose the stream's offset.
pub fn standard_stream(file: &Metadata) -> Option<File> {
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().map(File::from).find(|stream| {
        stream.metadata().is_ok_and(|found| (found.dev(), found.ino()) == (file.dev(), file.ino()))
    })
}

/// Unlike `canonicalize`, accepts a link to a file that does not exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    /// As in Linux. It ends a cycle, which then fails to open.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
