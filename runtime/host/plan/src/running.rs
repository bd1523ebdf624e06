//! Finds the file of the running executable.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, io};

/// The standard library asks `/proc`, which an empty root lacks.
pub fn running_file() -> io::Result<PathBuf> {
    env::current_exe().or_else(|error| {
        // SAFETY: the entry is null, or the path that `execve` was given, which is never freed.
        let path = unsafe {
            let start = libc::getauxval(libc::AT_EXECFN) as *const c_char;
            (!start.is_null()).then(|| CStr::from_ptr(start)).ok_or(error)?
        };
        Ok(OsStr::from_bytes(path.to_bytes()).into())
    })
}
