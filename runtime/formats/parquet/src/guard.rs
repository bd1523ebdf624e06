//! The `parquet` crate panics on some damaged pages. That is the file's fault, and is told as such.

use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::Once;

const DAMAGED: &str = "the Parquet file is damaged: a page does not match its header";

thread_local! {
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

pub fn refusing_panics<T>(read: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_READING.get() {
                earlier(panic);
            } else if cfg!(panic = "abort") {
                // A compiled executable cannot unwind, so its refusal is made here.
                let _ = writeln!(io::stderr(), "error: {DAMAGED}");
                process::exit(1);
            }
        }));
    });
    IS_READING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_READING.set(false);
    outcome.unwrap_or_else(|_| Err(DAMAGED.to_owned()))
}
