//! `.dqt` files, against a second reader that takes one bit at a time.

use std::collections::BTreeMap;
use std::io::Cursor;

use mnc_graph::Tensor;
use mnc_weights::dqt::{self, Reader};
use sha2::{Digest, Sha256};

use crate::repository;

const HEADER_BYTES: usize = 12;
const TRAILER_BYTES: usize = 12;
const TILE_VALUES: u64 = 1024;

/// The creator, the user's notes and the tensors, as `docs/formats.md` lays them out.
type Directory = (String, BTreeMap<String, String>, Vec<Entry>);
/// The name, the lengths, the scale, the bits, the bytes of the tiles and the digest.
type Entry = (String, Vec<u64>, u16, u8, u64, [u8; 32]);

pub fn seeds() -> Vec<Vec<u8>> {
    let written = [(1100, 0), (1030, 1), (5, 100_000_000)].map(|(length, step)| {
        let tensor = Tensor::new(vec![length.into()], (0..length).map(|n| n % 7 * step).collect());
        written(&tensor.unwrap(), 2)
    });
    [repository::files("runtime/formats/weights/golden/*.dqt"), written.into()].concat()
}

fn written(tensor: &Tensor, places: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    dqt::write(&[("t", tensor)], places, &mut bytes).unwrap();
    bytes
}

fn open(bytes: &[u8]) -> Result<Reader<'_>, String> {
    Reader::open(Box::new(Cursor::new(bytes)))
}

pub fn run(bytes: &[u8]) -> bool {
    let list = |bytes: &[u8]| open(bytes).and_then(|mut reader| reader.inspect());
    _ = list(bytes);
    let Some((start, directory)) = split(bytes) else { return false };
    _ = list(&sealed(start, directory));

    let Ok(mut directory) = postcard::from_bytes::<Directory>(directory) else { return false };
    let (header, mut tiles) = start.split_at(HEADER_BYTES);
    let mut start = header.to_vec();
    let mend = |entry| mend_tensor(entry, &mut tiles, &mut start);
    let Some(values) = directory.2.iter_mut().map(mend).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let mended = sealed(&start, &postcard::to_stdvec(&directory).unwrap());
    let Ok(mut reader) = open(&mended) else { return false };
    let is_sound = reader.inspect().is_ok();
    for ((name, _, scale, ..), values) in directory.2.iter().zip(values) {
        for places in [0, 9, u32::from(*scale).min(9)] {
            let found = reader.read(name, places).ok().map(|loaded| loaded.tensor);
            let wanted = rescaled(&values, places as i32 - i32::from(*scale));
            let Some(tensor) = found else {
                assert!(!is_sound || wanted.is_none(), "{name} is refused at {places} places");
                continue;
            };
            assert_eq!(Some(tensor.data()), wanted.as_deref());
            assert_eq!(open(&written(&tensor, 0)).unwrap().read("t", 0), Ok(tensor.into()));
        }
    }
    is_sound
}

/// The header with the tiles, and the directory.
fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (body, trailer) = bytes.split_last_chunk::<TRAILER_BYTES>()?;
    let size = u32::from_le_bytes(*trailer.first_chunk()?) as usize;
    let start = body.len().checked_sub(size).filter(|&start| start >= HEADER_BYTES)?;
    Some(body.split_at(start))
}

fn sealed(start: &[u8], directory: &[u8]) -> Vec<u8> {
    let [size, crc] = [directory.len() as u32, crc32fast::hash(directory)].map(u32::to_le_bytes);
    [start, directory, &size, &crc, b"DQT\n"].concat()
}

/// Moves a tensor's tiles to `out` with their true checksums, corrects its entry, and gives its
/// values. One that leaves int64 is kept, for the reader to refuse.
fn mend_tensor(entry: &mut Entry, tiles: &mut &[u8], out: &mut Vec<u8>) -> Option<Vec<i128>> {
    let (_, lengths, _, width, tile_bytes, digest) = entry;
    let count = lengths.iter().fold(1, |count: u64, &length| count.saturating_mul(length));
    let (start, mut values) = (out.len(), Vec::new());
    for first in (0..count).step_by(TILE_VALUES as usize) {
        let &[zeros, bits @ ..=64, base @ ..] = tiles.first_chunk::<10>()? else { return None };
        let (count, bits) = (TILE_VALUES.min(count - first) as usize, usize::from(bits));
        let tile = tiles.split_off(..10 + (count * bits).div_ceil(8))?;
        tiles.split_off(..4)?;
        out.extend(tile.iter().chain(&crc32fast::hash(tile).to_le_bytes()));
        let bit = |at: usize| i128::from(tile[10 + at / 8] >> (at % 8) & 1);
        let (base, unit) = (i64::from_le_bytes(base), 10_i128.saturating_pow(zeros.into()));
        values.extend((0..count).map(|index| {
            let offset: i128 = (0..bits).map(|at| bit(index * bits + at) << at).sum();
            (i128::from(base) + offset).saturating_mul(unit)
        }));
    }
    let bytes_of = |value: &i128| value.to_le_bytes().into_iter().take(usize::from(*width / 8));
    *digest = Sha256::digest(Vec::from_iter(values.iter().flat_map(bytes_of))).into();
    *tile_bytes = (out.len() - start) as u64;
    Some(values)
}

/// Each value times 10^`shift` with halves rounded to even, if all then fit int32.
fn rescaled(values: &[i128], shift: i32) -> Option<Vec<i32>> {
    let power = i128::from(10_i64.checked_pow(shift.unsigned_abs())?);
    let shifted = |&value: &i128| {
        if shift >= 0 {
            return value.saturating_mul(power).try_into().ok();
        }
        let (floor, twice_the_rest) = (value.div_euclid(power), 2 * value.rem_euclid(power));
        let goes_up = twice_the_rest > power || (twice_the_rest == power && floor % 2 != 0);
        (floor + i128::from(goes_up)).try_into().ok()
    };
    values.iter().map(shifted).collect()
}
