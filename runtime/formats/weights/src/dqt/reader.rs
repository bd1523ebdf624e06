//! Checks a file, and reads its tensors at a program's scale.

use std::io::{BufReader, ErrorKind, Read, SeekFrom};

use mnc_formats::{BUFFER_BYTES, Loaded, Rewindable, reserve};
use mnc_ops::shape::Shown;
use mnc_packed::Decimal;
use sha2::{Digest, Sha256};

use super::directory::{Directory, Entry, MAX_DIRECTORY_BYTES};
use super::tile::{self, TILE_VALUES};
use super::{Check, END_MAGIC, HEADER_BYTES, MAGIC, TRAILER_BYTES, VERSION};
use crate::{about_tensor, hexadecimal, length_of, read_at, unknown_tensor, unreadable, zeros};

const MAX_SHIFT: i32 = 18;

/// A file whose every byte has passed its checksum.
pub struct Reader<'a> {
    source: Box<dyn Rewindable + 'a>,
    directory: Directory,
    /// Where each tensor's tiles start.
    offsets: Vec<u64>,
}

impl<'a> Reader<'a> {
    /// Reads the whole file, so keep the reader for all the tensors that are wanted from it.
    pub fn open(mut source: Box<dyn Rewindable + 'a>) -> Result<Reader<'a>, String> {
        let (directory, tiles_end) = read_directory(&mut *source)?;
        let (mut offsets, mut end) = (Vec::new(), HEADER_BYTES);
        for entry in &directory.tensors {
            offsets.push(end);
            end = end.saturating_add(entry.tile_bytes);
        }
        if end != tiles_end {
            let reason = format!("the tiles end at byte {tiles_end}, and should at {end}");
            return Err(Check::Length.failed(reason));
        }
        for (entry, &offset) in directory.tensors.iter().zip(&offsets) {
            for_each_tile(&mut *source, entry, offset, &mut |_, _| Ok(()))?;
        }
        Ok(Reader { source, directory, offsets })
    }

    /// Shifts the tensor to `places` decimal places, with halves rounded to even.
    pub fn read(&mut self, name: &str, places: u32) -> Result<Loaded, String> {
        let tensors = &self.directory.tensors;
        let position =
            tensors.binary_search_by(|entry| entry.name.as_str().cmp(name)).map_err(|_| {
                let names = tensors.iter().map(|entry| entry.name.as_str());
                format!("E026: {}", unknown_tensor(name, names))
            })?;
        let (shape, scale) = (tensors[position].shape(), tensors[position].scale);
        let shift = places as i32 - i32::from(scale);
        let refuse = |reason: String| format!("E027: {}", about_tensor(name, &reason));
        if shift.abs() > MAX_SHIFT {
            return Err(refuse(format!(
                "it is stored at 10^-{scale}, more than {MAX_SHIFT} places from quantres={places}"
            )));
        }
        let (mut data, mut rounded) = (Vec::new(), 0_u64);
        reserve(&mut data, tensors[position].count())?;
        self.for_each_value(position, |stored| {
            let real = Decimal::scaled(stored, scale.into());
            let (magnitude, error) = real.magnitude_at(places as i32);
            rounded += u64::from(error.digits != 0);
            let shifted = i128::from(magnitude) * i128::from(stored.signum());
            let too_wide = |_| {
                let index = data.len();
                refuse(format!(
                    "element {index} is {real}, which does not fit int32 at quantres={places}; \
                     lower quantres"
                ))
            };
            i32::try_from(shifted).map_err(too_wide).map(|shifted| data.push(shifted))
        })?;
        let notes = [
            (shift != 0).then(|| {
                format!("rescaled from 10^-{scale} to the program 10^-{places} (shift {shift})")
            }),
            (rounded > 0)
                .then(|| format!("{rounded} value(s) rounded half-even in the down-rescale")),
        ];
        let notes = notes.into_iter().flatten().map(|note| format!("dqt '{name}': {note}"));
        Loaded::new(&shape, data, notes.collect())
    }

    /// Checks every tensor's digest, and lists the file.
    pub fn inspect(&mut self) -> Result<String, String> {
        self.check_digests()?;
        let Directory { creator, user, tensors } = &self.directory;
        let mut lines = vec![format!("dqt version {VERSION}, creator {creator:?}")];
        lines.extend(user.iter().map(|(key, value)| format!("user {key:?} = {value:?}")));
        lines.extend(tensors.iter().map(
            |entry @ Entry { name, scale, bits, tile_bytes, .. }| {
                let (shape, digest) = (entry.shape(), hexadecimal(&entry.digest));
                let shape = Shown(&shape);
                format!(
                    "{name} : {shape} int{bits} at 10^-{scale}, {tile_bytes} bytes, sha256 {digest}"
                )
            },
        ));
        lines.push(format!("{} tensor(s); every checksum holds\n", tensors.len()));
        Ok(lines.join("\n"))
    }

    /// Decodes every tensor, and returns the digests that the values were found to have.
    pub(crate) fn check_digests(&mut self) -> Result<Vec<[u8; 32]>, String> {
        (0..self.offsets.len()).map(|position| self.for_each_value(position, |_| Ok(()))).collect()
    }

    fn for_each_value(
        &mut self,
        position: usize,
        mut each: impl FnMut(i64) -> Result<(), String>,
    ) -> Result<[u8; 32], String> {
        let entry = &self.directory.tensors[position];
        let (mut values, mut digest) = ([0; TILE_VALUES], Sha256::new());
        for_each_tile(&mut *self.source, entry, self.offsets[position], &mut |bytes, count| {
            let values = &mut values[..count];
            let fits = |values: &[i64]| values.iter().all(|&value| tile::fits(value, entry.bits));
            if tile::decode(bytes, values).is_none() || !fits(values) {
                let reason = format!("a value does not fit its {} bits", entry.bits);
                return Err(Check::Tile.failed(about_tensor(&entry.name, &reason)));
            }
            tile::hash(values, entry.bits, &mut digest);
            values.iter().copied().try_for_each(&mut each)
        })?;
        let digest = digest.finalize().into();
        if digest != entry.digest {
            let reason = about_tensor(&entry.name, "its values do not match its SHA-256");
            return Err(Check::Digest.failed(reason));
        }
        Ok(digest)
    }
}

/// Also returns where the directory starts.
fn read_directory(source: &mut dyn Rewindable) -> Result<(Directory, u64), String> {
    let cannot_read = |reason: String| format!("E026: {reason}");
    let cut_short = || Check::Length.failed("the file is cut short, or its end is damaged");
    let length = length_of(source).map_err(cannot_read)?;
    let mut header = [0; HEADER_BYTES as usize];
    let present = &mut header[..length.min(HEADER_BYTES) as usize];
    read_at(source, 0, present).map_err(cannot_read)?;
    if !present.iter().zip(MAGIC).all(|(found, wanted)| found == wanted) {
        return Err(Check::Magic.failed(
            "this is not a .dqt file that mnc wrote. Maned's own .dqt layout is unpublished, so \
             mnc cannot read it; convert the original weights with tensor::ingestion or \
             tensor::quantize",
        ));
    }
    let room = length.checked_sub(HEADER_BYTES + TRAILER_BYTES).ok_or_else(cut_short)?;
    let [.., a, b, c, d] = header;
    let version = u32::from_le_bytes([a, b, c, d]);
    if version != VERSION {
        let reason = format!("the file has version {version}, and this mnc reads {VERSION}");
        return Err(Check::Version.failed(reason));
    }
    let mut trailer = [[0; 4]; 3];
    read_at(source, length - TRAILER_BYTES, trailer.as_flattened_mut()).map_err(cannot_read)?;
    let [size, checksum, end] = trailer;
    let size = u32::from_le_bytes(size) as usize;
    if end != *END_MAGIC || size as u64 > room || size > MAX_DIRECTORY_BYTES {
        return Err(cut_short());
    }
    let (mut bytes, start) = (zeros(size)?, length - TRAILER_BYTES - size as u64);
    read_at(source, start, &mut bytes).map_err(cannot_read)?;
    if crc32fast::hash(&bytes).to_le_bytes() != checksum {
        return Err(Check::Directory.failed("the directory does not match its CRC-32"));
    }
    let Ok((directory, [])) = postcard::take_from_bytes::<Directory>(&bytes) else {
        return Err(Check::Directory.failed("the directory is malformed"));
    };
    directory.check().map_err(|reason| Check::Directory.failed(reason))?;
    Ok((directory, start))
}

/// Takes a tile's bytes, and the number of its values.
type EachTile<'a> = &'a mut dyn FnMut(&[u8], usize) -> Result<(), String>;

fn for_each_tile(
    source: &mut dyn Rewindable,
    entry: &Entry,
    offset: u64,
    each: EachTile,
) -> Result<(), String> {
    let cannot_read = |error| format!("E026: {}", unreadable(error));
    let damaged = |reason: &str| Check::Tile.failed(about_tensor(&entry.name, reason));
    source.seek(SeekFrom::Start(offset)).map_err(cannot_read)?;
    let capacity = BUFFER_BYTES.min(entry.tile_bytes as usize);
    let mut tiles = BufReader::with_capacity(capacity, source).take(entry.tile_bytes);
    let (mut bytes, total) = (Vec::new(), entry.count());
    for (number, first) in (0..total).step_by(TILE_VALUES).enumerate() {
        let count = TILE_VALUES.min(total - first);
        match tile::read(&mut tiles, count, &mut bytes) {
            Ok(true) => each(&bytes, count)?,
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(cannot_read(error))?,
            _ => Err(damaged(&format!("tile {number} does not match its CRC-32")))?,
        }
    }
    if tiles.limit() == 0 { Ok(()) } else { Err(damaged("it has more tiles than its shape needs")) }
}
