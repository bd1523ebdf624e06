use std::fs::{self, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::write_atomically;

fn write(path: &Path, text: &str) -> io::Result<()> {
    write_atomically(path, |file| file.write_all(text.as_bytes()))
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("y.csv");
    write(&path, "old").unwrap();
    let outcome = write_atomically(&path, |file| {
        file.write_all(&[0; 200_000])?;
        Err(io::Error::other("no space"))
    });
    assert!(outcome.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn permissions_are_ordinary_or_kept() {
    let folder = tempfile::tempdir().unwrap();
    let (ordinary, path) = (folder.path().join("ordinary"), folder.path().join("y.csv"));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&ordinary, "").unwrap();
    write(&path, "new").unwrap();
    assert_eq!(mode(&path), mode(&ordinary));
    fs::set_permissions(&path, Permissions::from_mode(0o660)).unwrap();
    write(&path, "newer").unwrap();
    assert_eq!(mode(&path), 0o660);
    fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    assert_eq!(write(&path, "newest").unwrap_err().kind(), io::ErrorKind::PermissionDenied);
}

#[test]
fn a_link_is_written_through_even_before_its_target_exists() {
    let folder = tempfile::tempdir().unwrap();
    let (link, cycle) = (folder.path().join("link"), folder.path().join("cycle"));
    symlink("target", &link).unwrap();
    for text in ["first", "second"] {
        write(&link, text).unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), text);
    }
    assert!(link.is_symlink());
    symlink("cycle", &cycle).unwrap();
    assert!(write(&cycle, "").is_err());
}

#[test]
fn a_pipe_is_written_in_place() {
    let (reader, writer) = io::pipe().unwrap();
    write(Path::new(&format!("/dev/fd/{}", writer.as_raw_fd())), "1,2\n").unwrap();
    drop(writer);
    assert_eq!(io::read_to_string(reader).unwrap(), "1,2\n");
}
