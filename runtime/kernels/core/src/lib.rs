//! What all generated code calls: memory, threads, shape bookkeeping, errors and the tuned matrix
//! product. Computes no other op, reads no file but the kernel's, and needs only the C library.

#![no_std]

pub mod abi;
pub mod buffer;
pub mod context;
mod control_groups;
mod description;
pub mod entry;
pub mod memory;
mod message;
mod pool;
pub mod product;
mod shapes;
mod spread;
mod system_files;
