//! Gathers the content of a reply. A small request can ask for a vast one, as by a merge that repeats
//! a long string, so writing fails past a limit or when memory runs out.

use std::io::{self, ErrorKind, Write};
use std::mem;

/// A reply may have this much however low `--max-body` is.
const LEAST_LIMIT: usize = 1 << 30;
/// Or else as much as this many of the largest bodies.
const LARGEST_BODIES: usize = 4;

pub fn most_reply_bytes(most_body_bytes: usize) -> usize {
    most_body_bytes.saturating_mul(LARGEST_BODIES).max(LEAST_LIMIT)
}

/// Holds one item at a time, and its limit is for all of them together.
pub struct Buffer {
    bytes: Vec<u8>,
    most_bytes: usize,
    room: usize,
}

impl Buffer {
    pub fn new(most_bytes: usize) -> Self {
        Buffer { bytes: Vec::new(), most_bytes, room: most_bytes }
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> Vec<u8> {
        mem::take(&mut self.bytes)
    }

    #[cold]
    fn too_large(&self) -> io::Error {
        let most = self.most_bytes;
        io::Error::other(format!("the reply passes the limit of {most} bytes; see --max-body"))
    }
}

impl Write for Buffer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(|| self.too_large())?;
        self.bytes.try_reserve(bytes.len()).map_err(|_| ErrorKind::OutOfMemory)?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_items_of_a_reply_share_its_limit() {
        let mut buffer = Buffer::new(5);
        for item in [&b"abc"[..], b"de"] {
            buffer.write_all(item).unwrap();
            assert_eq!(buffer.take(), item);
        }
        let refusal = buffer.write_all(b"f").unwrap_err().to_string();
        assert!(refusal.contains("limit of 5 bytes"), "{refusal}");
    }
}
