//! Files of tensors: `.dqt`, safetensors, `.npy` and gguf, and the `tensor::` actions that convert
//! them. Knows no plan and prints nothing but a progress bar.
//!
//! A reader knows neither a path nor an input's name, so the caller puts both in front of its error.
//! An action's error is complete. Each format has its own entry points, so that an executable links
//! only those that it calls.

pub mod actions;
pub mod dqt;
mod element;
mod fp8;
mod gguf;
mod inspect;
mod load;
pub mod npy;
pub mod safetensors;
mod shortest;
mod stored;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind, SeekFrom};

use mnc_formats::{Rewindable, quoted, reserve};
use mnc_ops::shape::{self, MAX_ELEMENTS, Shown};

pub use inspect::inspect;

/// As many dimensions as NumPy allows.
const MAX_RANK: usize = 64;

/// A file's shape, if a tensor can have it.
fn checked_shape(lengths: impl ExactSizeIterator<Item = u64>) -> Result<Vec<i64>, String> {
    if lengths.len() > MAX_RANK {
        return Err(format!("the rank {} passes the limit of {MAX_RANK}", lengths.len()));
    }
    let shape: Vec<_> = lengths.map(|length| length.min(i64::MAX as u64) as i64).collect();
    if !shape::within_limit(&shape) {
        let shape = Shown(&shape);
        return Err(format!("the shape {shape} passes the limit of {MAX_ELEMENTS} elements"));
    }
    Ok(shape)
}

fn unreadable(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::UnexpectedEof => "the file is cut short".to_owned(),
        _ => format!("cannot read: {error}"),
    }
}

/// Measures the source, and leaves it at its start.
fn length_of(source: &mut dyn Rewindable) -> Result<u64, String> {
    let length = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
    source.rewind().map_err(unreadable)?;
    Ok(length)
}

fn read_at(source: &mut dyn Rewindable, offset: u64, to: &mut [u8]) -> Result<(), String> {
    source.seek(SeekFrom::Start(offset)).and_then(|_| source.read_exact(to)).map_err(unreadable)
}

/// Room to read into, of a size that a file states.
fn zeros<T: Copy + Default>(count: usize) -> Result<Vec<T>, String> {
    let mut zeros = Vec::new();
    reserve(&mut zeros, count)?;
    zeros.resize(count, T::default());
    Ok(zeros)
}

fn about_tensor(name: &str, text: &str) -> String {
    format!("tensor '{}': {text}", name.escape_debug())
}

/// The first few names, and a count of the rest.
fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MOST_SHOWN: usize = 12;
    let hidden = names.len().saturating_sub(MOST_SHOWN);
    let shown: Vec<_> =
        names.take(MOST_SHOWN).map(|name| format!("'{}'", name.escape_debug())).collect();
    match hidden {
        _ if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        _ => format!("{} and {hidden} more", shown.join(", ")),
    }
}

/// Lists first the names that hold the wanted one, since a missing prefix is the usual mistake.
fn unknown_tensor<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort_by_key(|name| (!name.contains(wanted) && !wanted.contains(name), *name));
    let wanted = quoted(wanted.as_bytes());
    format!("no tensor is named {wanted}; the file holds {}", listed(names.into_iter()))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
