//! A bundle is an executable with its program's files appended, then a manifest of their hashes.
//! This crate writes, checks and unpacks one. It compresses nothing and signs nothing, so the hashes
//! reveal damage and not forgery.

mod manifest;
mod pack;
mod read;
#[cfg(test)]
mod tests;

pub use manifest::verify_extracted;
pub use pack::{Companion, Contents};
pub use read::Bundle;

/// Ends a bundle. Before it stand the manifest, the manifest's length and the manifest's SHA-256.
const MAGIC: &[u8; 8] = b"MNCBUNDL";
const TRAILER_BYTES: usize = 8 + 32 + MAGIC.len();
