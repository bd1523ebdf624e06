//! The limit on all the memory of the process.
//!
//! Linux grants more than it has, and kills the process that then uses it. So a large block is
//! first weighed against what the process already holds, and past the limit it is refused.

#![allow(unsafe_code)]

use core::ffi::CStr;
use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Smaller blocks are not counted, so that they cost nothing.
const LEAST_COUNTED: usize = 64 << 10;
/// The system is asked once for this many bytes.
const STRIDE: usize = 16 << 20;
/// Where a container finds its limit, under each version of control groups.
const CONTAINER_FILES: [&CStr; 2] =
    [c"/sys/fs/cgroup/memory.max", c"/sys/fs/cgroup/memory/memory.limit_in_bytes"];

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
    for [bytes] in CONTAINER_FILES.into_iter().filter_map(numbers_in) {
        limit.lower(bytes, "all that the container has");
    }
    limit
}

/// The resident bytes that no file backs.
fn held() -> u64 {
    let [_, resident, of_files] = numbers_in(c"/proc/self/statm").unwrap_or_default();
    // SAFETY: `sysconf` has no precondition.
    resident.saturating_sub(of_files) * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64
}

fn numbers_in<const COUNT: usize>(path: &CStr) -> Option<[u64; COUNT]> {
    let mut text = [0_u8; 128];
    // SAFETY: the path is a C string, the buffer's length is passed, and the file is closed once.
    let length = unsafe {
        let file = libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        if file < 0 {
            return None;
        }
        let length = libc::read(file, text.as_mut_ptr().cast(), text.len());
        libc::close(file);
        usize::try_from(length).ok()?
    };
    let mut words = text.get(..length)?.split(u8::is_ascii_whitespace);
    let mut numbers = [0; COUNT];
    for place in &mut numbers {
        *place = number(words.next()?)?;
    }
    Some(numbers)
}

fn number(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok()?.parse().ok()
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
