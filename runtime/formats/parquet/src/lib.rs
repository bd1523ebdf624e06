//! Reads a Parquet file's numeric columns as a tensor, and writes a frame as Parquet. Leaves out
//! Arrow, nested columns and encryption, and never opens a file.

mod arrow;
mod column;
mod guard;
mod nesting;
mod pages;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod write;

pub use read::read;
pub use write::write;

/// Begins and ends a file.
const MAGIC: &[u8] = b"PAR1";
