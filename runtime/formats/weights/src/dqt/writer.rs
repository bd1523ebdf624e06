//! Writes a file in one pass, holding one tile at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};

use sha2::{Digest, Sha256};

use super::directory::{Description, Directory, Entry, MAX_DIRECTORY_BYTES};
use super::tile::{self, TILE_VALUES};
use super::{END_MAGIC, HEADER_BYTES, MAGIC, TRAILER_BYTES, VERSION};

pub struct Writer<'a> {
    out: &'a mut dyn Write,
    tensors: Vec<Entry>,
}

/// Takes one tensor's values, in row-major order.
pub struct Tiles<'a> {
    out: &'a mut dyn Write,
    bits: u8,
    values: Vec<i64>,
    bytes: Vec<u8>,
    digest: Sha256,
    written: u64,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write) -> io::Result<Writer<'a>> {
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        Ok(Writer { out, tensors: Vec::new() })
    }

    /// Adds the next tensor by name, and returns its digest. `fill` pushes as many values as the
    /// shape asks for, all within the width.
    pub fn add<E: From<io::Error>>(
        &mut self,
        Description { name, shape, width, scale }: Description,
        fill: impl FnOnce(&mut Tiles) -> Result<(), E>,
    ) -> Result<[u8; 32], E> {
        let (bits, digest) = (width.bits() as u8, Sha256::new());
        let mut tiles = Tiles {
            out: self.out,
            bits,
            values: Vec::new(),
            bytes: Vec::new(),
            digest,
            written: 0,
        };
        fill(&mut tiles)?;
        if !tiles.values.is_empty() {
            tiles.write_tile()?;
        }
        let (tile_bytes, digest) = (tiles.written, tiles.digest.finalize().into());
        let lengths = shape.iter().map(|&length| length as u64).collect();
        self.tensors.push(Entry {
            name: name.to_owned(),
            lengths,
            scale,
            bits,
            tile_bytes,
            digest,
        });
        Ok(digest)
    }

    /// Returns the size of the file.
    pub fn finish(self, creator: String, user: BTreeMap<String, String>) -> io::Result<u64> {
        let directory = Directory { creator, user, tensors: self.tensors };
        directory.check().map_err(|reason| io::Error::other(format!("E028: {reason}")))?;
        let bytes = postcard::to_stdvec(&directory).map_err(io::Error::other)?;
        if bytes.len() > MAX_DIRECTORY_BYTES {
            let reason = format!("the directory passes the limit of {MAX_DIRECTORY_BYTES} bytes");
            return Err(io::Error::other(reason));
        }
        self.out.write_all(&bytes)?;
        self.out.write_all(&(bytes.len() as u32).to_le_bytes())?;
        self.out.write_all(&crc32fast::hash(&bytes).to_le_bytes())?;
        self.out.write_all(END_MAGIC)?;
        let tile_bytes: u64 = directory.tensors.iter().map(|entry| entry.tile_bytes).sum();
        Ok(HEADER_BYTES + tile_bytes + bytes.len() as u64 + TRAILER_BYTES)
    }
}

impl Tiles<'_> {
    #[inline]
    pub fn push(&mut self, value: i64) -> io::Result<()> {
        self.values.push(value);
        if self.values.len() == TILE_VALUES { self.write_tile() } else { Ok(()) }
    }

    #[inline]
    pub fn holds(&self, value: i64) -> bool {
        tile::fits(value, self.bits)
    }

    fn write_tile(&mut self) -> io::Result<()> {
        tile::hash(&self.values, self.bits, &mut self.digest);
        tile::encode(&self.values, &mut self.bytes);
        self.values.clear();
        self.written += self.bytes.len() as u64;
        self.out.write_all(&self.bytes)
    }
}
