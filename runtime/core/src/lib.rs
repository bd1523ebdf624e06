//! The services that generated code calls: memory, threads, shape bookkeeping, errors and the
//! tuned matrix product. Computes no other op, reads no file and needs only the C library.

#![no_std]

pub mod abi;
mod buffer;
mod context;
mod description;
mod entry;
mod message;
mod pool;
pub mod product;
mod shapes;

#[cfg(all(feature = "standalone", panic = "abort"))]
#[panic_handler]
#[allow(unsafe_code)]
fn abort_on_panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: `abort` has no precondition.
    unsafe { libc::abort() }
}
