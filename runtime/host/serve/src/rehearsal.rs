//! Keeps a damaged Parquet upload from ending the server.
//!
//! The `parquet` crate panics on some damaged pages, allocates what a header claims, and recurses as
//! deep as a schema nests. Only a panic can be caught, and not even that in a compiled executable, so
//! a child process reads the file first.

#![allow(unsafe_code)]

use std::io::{self, Cursor, ErrorKind};

use hyper::body::Bytes;
use mnc_graph::{Format, Plan};
use mnc_host::Feature;
use mnc_host::hooks::{READERS, Reading, Shelf};

use crate::reply::Refusal;

pub fn check(plan: &Plan, parts: &[(String, Bytes)]) -> Result<(), Refusal> {
    let Some(read) = READERS[Feature::Parquet as usize].installed() else { return Ok(()) };
    for input in plan.inputs.iter().filter(|input| input.format == Format::Parquet) {
        let Some((name, file)) = parts.iter().rfind(|(name, _)| *name == input.name) else {
            continue;
        };
        let (source, shelf) = (Box::new(Cursor::new(file.clone())), &mut Shelf::default());
        let reading = Reading { source, path: "", format: &input.format, scale: plan.scale, shelf };
        if !returns(|| drop(read(reading))).map_err(Refusal::failed)? {
            let cause = "the Parquet file is damaged, or needs more memory than there is";
            return Err(Refusal::bad(format!("in '{name}': {cause}")));
        }
    }
    Ok(())
}

/// Whether the work comes to its end, when a copy of this process does it.
fn returns(work: impl FnOnce()) -> io::Result<bool> {
    // SAFETY: the child only computes and allocates, which the C library allows after a fork, and
    // it leaves without running any of the parent's destructors.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            work();
            libc::_exit(0);
        }
        child
    };
    let mut status = 0;
    // SAFETY: the pointer is to a live integer.
    while child < 0 || unsafe { libc::waitpid(child, &raw mut status, 0) } < 0 {
        let error = io::Error::last_os_error();
        if child < 0 || error.kind() != ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(status == 0)
}
