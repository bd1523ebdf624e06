//! The services that generated code calls: memory, threads, shape bookkeeping, errors, the
//! tuned matrix product, and the way to the fits, predictions, packed ops and profiles. Computes
//! no other op, reads no file but the kernel's, and needs only the C library.

#![no_std]

pub mod abi;
mod buffer;
mod context;
mod control_groups;
mod description;
mod entry;
pub mod memory;
mod message;
mod pool;
pub mod product;
mod shapes;
mod system_files;
mod whole;

#[cfg(all(feature = "standalone", panic = "abort"))]
#[panic_handler]
#[allow(unsafe_code)]
fn abort_on_panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `abort` has no precondition.
    unsafe { libc::abort() }
}

/// The prebuilt routines for 128-bit division name this in their unwind tables. Nothing unwinds.
#[cfg(all(feature = "standalone", panic = "abort"))]
#[unsafe(no_mangle)]
#[allow(unsafe_code)]
extern "C" fn rust_eh_personality() {}
