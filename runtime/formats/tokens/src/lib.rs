//! Turns text into ids: whole words through a vocabulary, or SentencePiece's Unigram pieces. Trains
//! no model, and opens no file.

mod mnv;
pub mod spm;
#[cfg(test)]
mod tests;
mod words;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;

pub use mnv::TAG as VOCABULARY_TAG;
pub use words::{Document, Vocabulary};

/// The bytes as they are, unless a byte order mark names their encoding.
fn read_text(source: &mut dyn Read) -> Result<Vec<u8>, String> {
    mnc_formats::read_all(&mut DecodeReaderBytes::new(source))
}
