//! Holds `mnc` and compiled executables to the limit on memory, and makes an error of any failed
//! allocation. A library has no part in this, since the allocator and the signals are its host's.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{ptr, thread};

use mnc_core::memory::{Limit, admits};
use mnc_graph::Failure;

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The system's allocator, within the limit.
struct Bounded;

#[global_allocator]
static ALLOCATOR: Bounded = Bounded;

#[inline]
fn within_limit(more: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let block = if admits(more) { allocate() } else { ptr::null_mut() };
    if block.is_null() {
        HAS_FAILED.store(true, Relaxed);
    }
    block
}

// SAFETY: every block comes from `System` and goes back to it, under the caller's promises. The
// methods stay out of line, as the default ones do, or every allocation would hold a copy.
unsafe impl GlobalAlloc for Bounded {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see the `impl`.
        within_limit(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see the `impl`.
        within_limit(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        let more = bytes.saturating_sub(layout.size());
        // SAFETY: see the `impl`.
        within_limit(more, || unsafe { System.realloc(block, layout, bytes) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see the `impl`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs the whole of a process, and gives its exit status.
pub fn run_process(work: impl FnOnce() -> Result<(), Failure>) -> u8 {
    // SAFETY: the handler has the signature that `signal` asks for.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
    let mut outcome = work();
    if let Some(failure) = outcome.as_mut().err().filter(|_| HAS_FAILED.load(Relaxed)) {
        failure.append(&format!("\n{}", Limit::current()));
    }
    mnc_host::exit_status(outcome)
}

/// Rust and LLVM abort when an allocation that they count on fails. Any other abort goes on.
extern "C" fn on_abort(_: c_int) {
    let lacks_memory =
        HAS_FAILED.load(Relaxed) || io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    if !lacks_memory || thread::panicking() {
        return;
    }
    let mut text = io::Cursor::new([0; 160]);
    let _ = writeln!(text, "error: out of memory\n{}", Limit::current());
    // SAFETY: the buffer holds that many bytes, and a handler may make both calls.
    unsafe {
        libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), text.position() as usize);
        libc::_exit(1)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{self, Command, Output};
    use std::{env, hint};

    use super::*;

    /// Runs the calling test again, in a process that does only `work`.
    fn alone(work: fn()) -> Output {
        if env::var_os("MNC_TEST_ALONE").is_some() {
            let finish = || {
                work();
                Ok(())
            };
            process::exit(run_process(finish).into());
        }
        let mut test = Command::new(env::current_exe().unwrap());
        test.args(["--exact", thread::current().name().unwrap()]).env("MNC_TEST_ALONE", "1");
        test.env("MNC_MAX_MEMORY_MIB", "64").output().unwrap()
    }

    #[test]
    fn a_failed_allocation_that_nothing_expects_is_still_an_error() {
        let ended = alone(|| drop(hint::black_box(vec![1_u8; 100 << 20])));
        let said = String::from_utf8_lossy(&ended.stderr);
        assert_eq!(ended.status.code(), Some(1), "{said}");
        assert!(
            said.contains("error: out of memory\nnote: the limit on memory is 64 MiB"),
            "{said}"
        );
    }

    #[test]
    fn another_abort_is_not_taken_for_one() {
        assert_eq!(alone(|| process::abort()).status.signal(), Some(libc::SIGABRT));
    }
}
