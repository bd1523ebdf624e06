//! The `main` of a compiled executable.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::slice;

use mnc_graph::Failure;

use crate::{Embedded, FlowFunction, Functions, Native, launch};

/// What the compiler defines under [`PROGRAM_SYMBOL`](crate::PROGRAM_SYMBOL).
#[repr(C)]
struct Program {
    embedded: *const u8,
    embedded_bytes: usize,
    functions: Functions,
    /// One for each step of the plan.
    flows: *const Option<FlowFunction>,
}

unsafe extern "C" {
    static mnc_program: Program;
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: as Rust's own start-up does, this turns a closed pipe into an error to report.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    mnc_host::exit_status(run()).into()
}

fn run() -> Result<(), Failure> {
    // SAFETY: the compiler built the table, the plan and the functions together.
    unsafe {
        let bytes = slice::from_raw_parts(mnc_program.embedded, mnc_program.embedded_bytes);
        let embedded: Embedded = postcard::from_bytes(bytes)
            .map_err(|error| Failure::Internal(format!("the plan is damaged: {error}")))?;
        let flows = slice::from_raw_parts(mnc_program.flows, embedded.plan.steps.len());
        launch(&embedded, &Native::new(&embedded.plan, mnc_program.functions, flows.to_vec()))
    }
}
