//! Distinct strings, numbered from 0 in first-seen order.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::memory::{self, exhausted};

/// The text is kept in one piece, so that a column of unique strings costs no allocation a cell.
#[derive(Debug, Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
    /// Each position with half of its string's hash, which lets the table grow without the text.
    positions: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn total_bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> &str {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[position]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|position| self.get(position))
    }

    #[inline]
    pub fn position(&self, text: &[u8]) -> Option<usize> {
        let hash = self.hash(text);
        let is_match = |&(position, other): &(u32, u32)| {
            other == hash && self.get(position as usize).as_bytes() == text
        };
        self.positions.find(widened(hash), is_match).map(|&(position, _)| position as usize)
    }

    /// Adds a string that is not yet there, and gives its position.
    pub fn push(&mut self, text: &str) -> Result<usize, String> {
        let (position, hash) = (self.len(), self.hash(text.as_bytes()));
        let rehash = |&(_, hash): &(u32, u32)| widened(hash);
        self.text.try_reserve(text.len()).map_err(exhausted)?;
        self.positions.try_reserve(1, rehash).map_err(exhausted)?;
        memory::push(&mut self.ends, self.text.len() + text.len())?;
        self.text.push_str(text);
        self.positions.insert_unique(widened(hash), (position as u32, hash), rehash);
        Ok(position)
    }

    #[inline]
    fn hash(&self, text: &[u8]) -> u32 {
        self.hasher.hash_one(text) as u32
    }
}

/// The table reads both ends of a hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
