//! `tokens()`: words between ASCII whitespace, numbered by how often they occur.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Read, Write};

use mnc_formats::{Loaded, reserve};

const PAD: i32 = 0;
const UNKNOWN: i32 = 1;
const FIRST_WORD: i32 = 2;
/// The last id is 32767, so that ids fit 16 bits.
pub const MOST_WORDS: usize = (i16::MAX as i32 - UNKNOWN) as usize;

pub fn is_delimiter(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub struct Document {
    text: Vec<u8>,
    /// Only this many words count.
    most: usize,
}

/// The words in the order of their ids.
#[derive(Debug, PartialEq)]
pub struct Vocabulary(pub(crate) Vec<Vec<u8>>);

impl Document {
    pub fn read(source: &mut dyn Read, most: Option<usize>) -> Result<Document, String> {
        Ok(Document { text: crate::read_text(source)?, most: most.unwrap_or(usize::MAX) })
    }

    fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.text.split(is_delimiter).filter(|word| !word.is_empty())
    }

    /// The most frequent word comes first, and of two as frequent the one that appears first.
    pub fn vocabulary(&self) -> Vocabulary {
        let mut counts = HashMap::new();
        for (position, word) in self.words().take(self.most).enumerate() {
            counts.entry(word).or_insert((0_usize, position)).0 += 1;
        }
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_unstable_by_key(|&(_, (count, first))| (Reverse(count), first));
        Vocabulary(ranked.iter().take(MOST_WORDS).map(|(word, _)| word.to_vec()).collect())
    }

    pub fn encode(&self, vocabulary: &Vocabulary) -> Result<Loaded, String> {
        let ids: HashMap<&[u8], i32> =
            vocabulary.0.iter().map(Vec::as_slice).zip(FIRST_WORD..).collect();
        let (mut words, mut data) = (self.words(), Vec::new());
        for word in words.by_ref().take(self.most) {
            reserve(&mut data, 1)?;
            data.push(ids.get(word).copied().unwrap_or(UNKNOWN));
        }
        let (dropped, unknown) = (words.count(), data.iter().filter(|&&id| id == UNKNOWN).count());
        let (most, size) = (self.most, ids.len());
        let notes = [
            (dropped > 0).then(|| format!("{dropped} word(s) after the first {most} dropped")),
            (unknown > 0).then(|| {
                format!("{unknown} word(s) outside the vocabulary of {size} read as <unk>")
            }),
        ];
        Loaded::new(&[data.len() as i64], data, notes.into_iter().flatten().collect())
    }
}

impl Vocabulary {
    pub fn words(&self) -> &[Vec<u8>] {
        &self.0
    }

    /// Writes the words with a space between them and a line end after them. May give a note.
    pub fn decode(&self, ids: &[i32], out: &mut dyn Write) -> io::Result<Option<String>> {
        let last = self.0.len() as i32 + UNKNOWN;
        if let Some(position) = ids.iter().position(|id| !(PAD..=last).contains(id)) {
            let id = ids[position];
            return Err(io::Error::other(format!(
                "the id {id} at element {position} is outside the vocabulary, whose ids end at {last}"
            )));
        }
        for (position, &id) in ids.iter().filter(|&&id| id != PAD).enumerate() {
            out.write_all(if position > 0 { b" " } else { b"" })?;
            out.write_all(if id == UNKNOWN {
                b"<unk>"
            } else {
                &self.0[(id - FIRST_WORD) as usize]
            })?;
        }
        out.write_all(b"\n")?;
        let unknown = ids.iter().filter(|&&id| id == UNKNOWN).count();
        Ok((unknown > 0).then(|| format!("{unknown} id(s) written as <unk>")))
    }
}
