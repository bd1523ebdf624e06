//! The limit on all the memory of the process.
//!
//! Linux grants more than it has, and kills the process that then uses it. So a large block is
//! first weighed against what the process already holds, and past the limit it is refused.

#![allow(unsafe_code)]

use core::ffi::CStr;
use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::control_groups::{THIS_PROCESS, memory_limit};
use crate::system_files::{number, numbers_in};

/// Smaller blocks are not counted, so that they cost nothing.
const LEAST_COUNTED: usize = 64 << 10;
/// The system is asked once for this many bytes.
const STRIDE: usize = 16 << 20;

/// Whether the process may take this much more.
#[inline]
pub fn admits(bytes: usize) -> bool {
    bytes < LEAST_COUNTED || weigh(bytes)
}

#[cold]
fn weigh(bytes: usize) -> bool {
    static UNWEIGHED: AtomicUsize = AtomicUsize::new(0);
    if bytes < STRIDE && UNWEIGHED.fetch_add(bytes, Relaxed) + bytes < STRIDE {
        return true;
    }
    UNWEIGHED.store(0, Relaxed);
    held().saturating_add(bytes as u64) <= Limit::current().bytes
}

/// Prints as the note that follows a refusal for lack of memory.
#[derive(Clone, Copy)]
pub struct Limit {
    bytes: u64,
    source: &'static str,
}

impl Limit {
    pub fn current() -> Limit {
        let mut limit = chosen().unwrap_or_else(of_machine);
        for resource in [libc::RLIMIT_AS, libc::RLIMIT_DATA] {
            let mut set = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
            // SAFETY: it writes to `set` alone.
            unsafe { libc::getrlimit(resource, &mut set) };
            limit.lower(set.rlim_cur, "set by ulimit");
        }
        limit
    }

    fn lower(&mut self, bytes: u64, source: &'static str) {
        if bytes < self.bytes {
            *self = Limit { bytes, source };
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "note: the limit on memory is {} MiB, {}", self.bytes >> 20, self.source)
    }
}

fn chosen() -> Option<Limit> {
    // SAFETY: `getenv` gives null or a C string.
    let text = unsafe { CStr::from_ptr(libc::getenv(c"MNC_MAX_MEMORY_MIB".as_ptr()).as_ref()?) };
    (!text.is_empty()).then(|| match number(text.to_bytes()) {
        Some(mib) => {
            Limit { bytes: mib.saturating_mul(1 << 20), source: "set by MNC_MAX_MEMORY_MIB" }
        }
        None => Limit { bytes: 0, source: "because MNC_MAX_MEMORY_MIB is not a whole number" },
    })
}

fn of_machine() -> Limit {
    let mut limit = Limit { bytes: u64::MAX, source: "all that can be addressed" };
    // SAFETY: all zeros are a valid record, and the call writes to it alone.
    unsafe {
        let mut machine: libc::sysinfo = core::mem::zeroed();
        if libc::sysinfo(&mut machine) == 0 {
            let bytes = (machine.totalram + machine.totalswap) * u64::from(machine.mem_unit);
            limit.lower(bytes, "all that the machine has");
        }
    }
    if let Some(bytes) = memory_limit(THIS_PROCESS) {
        limit.lower(bytes, "set by a control group");
    }
    limit
}

/// The resident bytes that no file backs.
fn held() -> u64 {
    let [_, resident, of_files] = numbers_in(THIS_PROCESS, "statm").unwrap_or_default();
    // SAFETY: `sysconf` has no precondition.
    resident.saturating_sub(of_files) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_any_machine_has_is_refused_and_a_little_is_not() {
        assert!(held() > 0);
        assert!(!admits(1 << 50) && !admits(usize::MAX));
        assert!(admits(2 * STRIDE));
    }
}
