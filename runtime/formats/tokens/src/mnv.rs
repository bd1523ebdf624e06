//! The `.mnv` file, whose layout is in `docs/data.md`.

use std::collections::HashSet;
use std::hash::Hasher;
use std::io::Read;

use mnc_formats::{read_all, reserve};

use crate::Vocabulary;
use crate::words::{MOST_WORDS, is_delimiter};

pub const TAG: &[u8; 8] = b"MNVFILE1";
const VERSION: u32 = 1;
/// Words are split at space, tab, LF and CR.
const ASCII_WHITESPACE: u8 = 1;

fn fnv1a(bytes: &[u8]) -> u64 {
    let mut hash = fnv::FnvHasher::default();
    hash.write(bytes);
    hash.finish()
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], String> {
    let field;
    (field, *rest) = rest.split_first_chunk().ok_or("it is truncated")?;
    Ok(*field)
}

impl Vocabulary {
    pub fn to_bytes(&self) -> Result<Vec<u8>, String> {
        let mut body = VERSION.to_le_bytes().to_vec();
        body.push(ASCII_WHITESPACE);
        body.extend((self.0.len() as u32).to_le_bytes());
        for word in &self.0 {
            let length = u32::try_from(word.len()).map_err(|_| "a word is longer than 4 GiB")?;
            body.extend(length.to_le_bytes().iter().chain(word));
        }
        Ok([TAG, &fnv1a(&body).to_le_bytes(), &body[..]].concat())
    }

    /// An error names the check that failed.
    pub fn read(source: &mut dyn Read) -> Result<Vocabulary, String> {
        // The tag comes first, so that a large file of another kind is not read whole.
        let tag = read_all(&mut source.take(TAG.len() as u64))?;
        if !TAG.starts_with(&tag) {
            return Err("it has the wrong tag, so it is no .mnv file".to_owned());
        }
        let bytes = read_all(source)?;
        let rest = &mut bytes.as_slice();
        let (checksum, body) = (u64::from_le_bytes(take(rest)?), *rest);
        let (version, [class]) = (u32::from_le_bytes(take(rest)?), take(rest)?);
        if version != VERSION {
            return Err(format!("its version is {version}, and this mnc reads {VERSION}"));
        }
        if class != ASCII_WHITESPACE {
            return Err(format!("its delimiter class {class} is unknown"));
        }
        let words = words(rest)?;
        if !rest.is_empty() {
            return Err(format!("{} trailing byte(s) follow its last word", rest.len()));
        }
        if checksum != fnv1a(body) {
            return Err("its checksum does not match".to_owned());
        }
        let mut seen = HashSet::new();
        if words.iter().any(|word| word.iter().any(is_delimiter) || !seen.insert(word)) {
            return Err("one of its words is repeated, or holds whitespace".to_owned());
        }
        Ok(Vocabulary(words))
    }
}

fn words(rest: &mut &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let count = u32::from_le_bytes(take(rest)?) as usize;
    if count > MOST_WORDS {
        return Err(format!("its count of {count} words is over the cap of {MOST_WORDS}"));
    }
    let word = |position| {
        let length = u32::from_le_bytes(take(rest)?) as usize;
        let word = rest.split_off(..length).filter(|word| !word.is_empty());
        let bad = || format!("it is truncated, or its word {position} has a bad length");
        let (word, mut copy) = (word.ok_or_else(bad)?, Vec::new());
        reserve(&mut copy, length)?;
        copy.extend(word);
        Ok(copy)
    };
    (1..=count).map(word).collect()
}
