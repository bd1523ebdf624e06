//! Reads a Parquet file's numeric columns as a tensor or its flat ones as a frame, and writes a frame.
//! Leaves out Arrow, nested columns and encryption, and never opens a file.

mod arrow;
mod claims;
mod column;
mod frame;
mod guard;
mod nesting;
mod pages;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod thrift;
mod write;

pub use frame::read_frame;
pub use read::read;
pub use write::write;

/// Begins and ends a file.
const MAGIC: &[u8] = b"PAR1";
