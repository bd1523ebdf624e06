//! Block-scaled integers: their layout as int32 slots, the packer, and the kernels of `pack_rows`
//! and `packed_matmul`. Never allocates, opens a file or starts a thread.
//!
//! A row is cut into blocks of 64 values. A block has an exponent `s` and a mantissa `m` for each
//! value, which stands for `m * 10^-s`.
#![cfg_attr(not(test), no_std)]

mod decimal;
mod layout;
mod matmul;
mod packer;
mod refusal;
mod rounding;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

pub use decimal::Decimal;
pub use layout::{BLOCK, Layout, MAX_EXPONENT, Packed, Width};
pub use matmul::Matmul;
pub use mnc_product::Isa;
pub use packer::{Losses, pack_block, pack_rows};
pub use refusal::{Refusal, SATURATED};
