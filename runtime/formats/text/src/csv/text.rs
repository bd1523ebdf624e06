//! A file's text with one kind of line end, so that the lines in messages are an editor's.

use std::io::{self, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytes;

use crate::{Rewindable, read_all, unreadable};

/// Every line ends with LF, the last one included.
pub struct Text<'a> {
    decoded: DecodeReaderBytes<&'a mut dyn Rewindable, Vec<u8>>,
    follows_return: bool,
    has_last_line_end: bool,
    is_exhausted: bool,
}

impl<'a> Text<'a> {
    pub fn from_start(source: &'a mut dyn Rewindable) -> Result<Self, String> {
        source.rewind().map_err(unreadable)?;
        Ok(Text {
            decoded: DecodeReaderBytes::new(source),
            follows_return: false,
            has_last_line_end: false,
            is_exhausted: false,
        })
    }

    /// Whether the reader has asked for more after the last line end.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Rewrites CR and CRLF as LF in place, and gives the new length.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        if !self.follows_return && !bytes.contains(&b'\r') {
            return bytes.len();
        }
        let mut length = 0;
        for position in 0..bytes.len() {
            let byte = bytes[position];
            bytes[length] = if byte == b'\r' { b'\n' } else { byte };
            length += usize::from(!(self.follows_return && byte == b'\n'));
            self.follows_return = byte == b'\r';
        }
        length
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let length = match self.decoded.read(buffer)? {
                0 if self.has_last_line_end => {
                    self.is_exhausted = true;
                    break;
                }
                0 => {
                    (buffer[0], self.has_last_line_end) = (b'\n', true);
                    1
                }
                length => self.unify_line_ends(&mut buffer[..length]),
            };
            if length > 0 {
                return Ok(length);
            }
        }
        Ok(0)
    }
}

pub fn encoding_note(source: &mut dyn Rewindable) -> Result<Option<String>, String> {
    let found = Encoding::for_bom(&first_bytes(source, 3)?);
    Ok(found.map(|(encoding, _)| format!("read as {}, by its byte order mark", encoding.name())))
}

pub fn first_bytes(source: impl Read, count: u64) -> Result<Vec<u8>, String> {
    read_all(&mut source.take(count))
}
