//! The list of a file's tensors. It follows them, so that a file is written in one pass.

use std::collections::BTreeMap;

use mnc_descriptors::packed::Width;
use mnc_ops::shape;
use serde::{Deserialize, Serialize};

use crate::{about_tensor, checked_shape};

pub const MAX_DIRECTORY_BYTES: usize = 16 << 20;
pub const NAME_RULE: &str = "a .dqt name is 1 to 256 of the characters A-Z a-z 0-9 _ . + -";

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte)
}

pub fn is_name(name: &str) -> bool {
    (1..=256).contains(&name.len()) && name.bytes().all(is_name_byte)
}

/// A tensor that is to be written.
pub struct Description<'a> {
    pub name: &'a str,
    pub shape: &'a [i64],
    pub width: Width,
    pub scale: u16,
}

/// The file holds this in postcard's encoding, so no field may change.
#[derive(Serialize, Deserialize)]
pub struct Directory {
    pub creator: String,
    pub user: BTreeMap<String, String>,
    pub tensors: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub lengths: Vec<u64>,
    /// Decimal places.
    pub scale: u16,
    /// Every value fits a signed integer of this many bits.
    pub bits: u8,
    pub tile_bytes: u64,
    /// SHA-256 of the values, as little-endian integers of `bits` bits.
    pub digest: [u8; 32],
}

impl Directory {
    /// Whatever passes may be used without further checks.
    pub fn check(&self) -> Result<(), String> {
        let mut previous = "";
        for entry in &self.tensors {
            let about = |reason: &str| about_tensor(&entry.name, reason);
            if !is_name(&entry.name) {
                return Err(about(NAME_RULE));
            }
            if entry.name.as_str() <= previous {
                return Err(about("the name is repeated or out of order"));
            }
            Width::from_bits(entry.bits.into()).ok_or_else(|| about("the width is unknown"))?;
            checked_shape(entry.lengths.iter().copied()).map_err(|reason| about(&reason))?;
            previous = &entry.name;
        }
        Ok(())
    }
}

impl Entry {
    pub fn shape(&self) -> Vec<i64> {
        self.lengths.iter().map(|&length| length as i64).collect()
    }

    pub fn count(&self) -> usize {
        shape::count(&self.shape()) as usize
    }
}
