//! Drives the target that `MNC_FUZZ_TARGET` names. `tests/fuzz/run` builds it with libFuzzer. Built
//! plainly, it replays the files that it is given.

#![allow(unexpected_cfgs, reason = "`fuzzing` is set for this package alone")]
#![cfg_attr(fuzzing, no_main)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use mnc_fuzz::{TARGETS, Target};

/// No input of a few kilobytes needs a block this large.
const MOST_BLOCK_BYTES: usize = 256 << 20;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("MNC_FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        let names = TARGETS.each_ref().map(|target| target.name).join(", ");
        eprintln!("no target is named '{name}'; there are {names}");
        process::exit(2);
    })
});

/// Puts the target's seeds in the folder that `MNC_FUZZ_CORPUS` names, if it names one.
fn sow() {
    let target = *TARGET;
    let Some(corpus) = env::var_os("MNC_FUZZ_CORPUS") else { return };
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (target.seeds)().iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
    }
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| {
    (TARGET.run)(bytes);
});

#[cfg(not(fuzzing))]
fn main() {
    sow();
    for path in env::args().skip(1) {
        let is_accepted = (TARGET.run)(&fs::read(&path).unwrap());
        println!("{path}: {}", if is_accepted { "accepted" } else { "refused" });
    }
}

/// Stands in for `-malloc_limit_mb`, which needs a sanitizer. It aborts, since a parser would turn
/// a refused block into an ordinary error.
struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

fn admit(bytes: usize) {
    if bytes > MOST_BLOCK_BYTES {
        eprintln!("runaway allocation of {bytes} bytes");
        process::abort();
    }
}

// SAFETY: Every call goes to `System` unchanged, under the caller's own promises.
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        admit(bytes);
        unsafe { System.realloc(block, layout, bytes) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
