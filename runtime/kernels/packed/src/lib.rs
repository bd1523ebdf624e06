//! Block-scaled integers: the packer, and the kernels of `pack_rows` and `packed_matmul`.
//! Never allocates, opens a file or starts a thread.
//!
//! A row is cut into blocks of 64 values. A block has an exponent `s` and a mantissa `m` for each
//! value, which stands for `m * 10^-s`.
#![cfg_attr(not(test), no_std)]

mod decimal;
mod matmul;
mod packer;
mod rounding;
mod scalar;
mod sides;
#[cfg(test)]
mod tests;
mod vector;

pub use decimal::Decimal;
pub use matmul::Matmul;
pub use mnc_product::Isa;
pub use packer::{Losses, pack_block, pack_rows};
