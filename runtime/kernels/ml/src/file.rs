//! The `.mnm` file: little-endian 64-bit words that hold the number of slots, the slots, and the
//! FNV-1a hash of all the bytes before it. The format's version is the descriptor's.

use core::hash::Hasher;
use core::iter;

use mnc_descriptors::model::{Fault, MAGIC, Model};

type Word = [u8; 8];

/// The words of the file that holds this descriptor.
pub fn encode(slots: &[i32]) -> Result<impl Iterator<Item = Word>, Fault> {
    Model::parse(slots)?;
    let values = iter::once(slots.len() as i64).chain(slots.iter().map(|&slot| slot.into()));
    let words = values.map(i64::to_le_bytes);
    Ok(words.clone().chain([checksum(words)]))
}

/// The slots of the valid descriptor that a file holds, in a `Vec<i32>` for example.
pub fn decode<Slots: FromIterator<i32> + AsRef<[i32]>>(bytes: &[u8]) -> Result<Slots, Fault> {
    let (words, rest) = bytes.as_chunks();
    if words.get(1) != Some(&i64::from(MAGIC).to_le_bytes()) {
        return Err(Fault::File("it does not open as a model does"));
    }
    let stated = u64::from_le_bytes(words[0]);
    if !rest.is_empty() || stated != words.len() as u64 - 2 {
        return Err(Fault::File("it is cut short, or longer than its first word says"));
    }
    let (sealed, seal) = words.split_at(words.len() - 1);
    if seal != [checksum(sealed.iter().copied())] {
        return Err(Fault::File("its checksum does not match its content"));
    }
    let values = sealed[1..].iter().map(|&word| i64::from_le_bytes(word));
    if values.clone().any(|value| i32::try_from(value).is_err()) {
        return Err(Fault::File("a slot lies outside int32"));
    }
    let slots: Slots = values.map(|value| value as i32).collect();
    Model::parse(slots.as_ref())?;
    Ok(slots)
}

fn checksum(words: impl Iterator<Item = Word>) -> Word {
    let mut hash = fnv::FnvHasher::default();
    words.for_each(|word| hash.write(&word));
    hash.finish().to_le_bytes()
}
