//! Calls the LLD that is linked into mnc.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::slice;
use std::sync::{Mutex, PoisonError};

unsafe extern "C" {
    fn mncLink(
        arguments: *const *const c_char,
        count: usize,
        complaint: *mut c_void,
        append: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    ) -> bool;
}

unsafe extern "C" fn append(complaint: *mut c_void, bytes: *const u8, length: usize) {
    // SAFETY: `link` passes its vector, and the shim the contents of a live string.
    unsafe { (*complaint.cast::<Vec<u8>>()).extend(slice::from_raw_parts(bytes, length)) }
}

/// Fails with what LLD has said.
pub fn link(arguments: &[CString]) -> Result<(), String> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let opening = [c"ld.lld", c"--threads=1"].into_iter();
    let words =
        Vec::from_iter(opening.chain(arguments.iter().map(|it| &**it)).map(|it| it.as_ptr()));
    let mut complaint = Vec::<u8>::new();
    // SAFETY: the words outlive the call, and the lock guards LLD's global state.
    if unsafe { mncLink(words.as_ptr(), words.len(), (&raw mut complaint).cast(), append) } {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&complaint).trim_end().to_owned())
}
