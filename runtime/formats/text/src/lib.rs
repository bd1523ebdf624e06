//! Turns users' data into tensors and back: CSV, JSON, text, and the decimal boundary that their numbers
//! cross. A reader knows neither a path nor an input's name, so the caller puts both in front of its
//! error, which is a sentence that gives the place and the cause.

pub mod csv;
pub mod decimal;
mod files;
mod identity;
pub mod index;
pub mod json;
mod number;
#[cfg(test)]
mod tests;
pub mod text;

use std::io::{Read, Seek};

use mnc_graph::Tensor;
use mnc_ops::shape::{MAX_ELEMENTS, Shown};

pub use files::{Staged, open, stage, write_atomically};
pub use identity::Identity;

/// Large enough that system calls cost little beside converting the numbers.
pub const BUFFER_BYTES: usize = 64 << 10;

/// Bytes that can be read again from the start.
pub trait Rewindable: Read + Seek {}

impl<T: Read + Seek> Rewindable for T {}

#[derive(Debug, PartialEq)]
pub struct Loaded {
    pub tensor: Tensor,
    /// What the reader skipped, inferred or clamped.
    pub notes: Vec<String>,
}

impl Loaded {
    pub fn new(shape: &[i64], mut data: Vec<i32>, notes: Vec<String>) -> Result<Loaded, String> {
        data.shrink_to_fit();
        let tensor = Tensor::new(shape.to_vec(), data).ok_or_else(|| {
            format!("the shape {} passes the limit of {MAX_ELEMENTS} elements", Shown(shape))
        })?;
        Ok(Loaded { tensor, notes })
    }
}

impl From<Tensor> for Loaded {
    fn from(tensor: Tensor) -> Self {
        Loaded { tensor, notes: Vec::new() }
    }
}

/// Makes room for more elements, and refuses instead of aborting when there is none.
pub fn reserve<T>(data: &mut Vec<T>, more: usize) -> Result<(), String> {
    let count = data.len().saturating_add(more);
    data.try_reserve(more).map_err(|_| format!("out of memory for {count} elements"))
}

pub fn read_all(source: &mut dyn Read) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

pub fn unreadable(error: impl std::fmt::Display) -> String {
    format!("cannot read it: {error}")
}

/// Quotes a piece of a user's file for a message: on one line, and cut short if it is long.
pub fn quoted(text: &[u8]) -> String {
    const MOST_BYTES: usize = 48;
    let mut shown = String::from("'");
    for character in String::from_utf8_lossy(&text[..text.len().min(MOST_BYTES)]).chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown + if text.len() > MOST_BYTES { "...'" } else { "'" }
}
