//! Converts between the frontend's places and the protocol's: bytes and positions, paths and URIs.

use std::ffi::OsString;
use std::ops::Range as Bytes;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use gen_lsp_types::{Position, Range, Uri};
use line_index::{LineIndex, TextSize, WideEncoding};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const MARK: char = '\u{feff}';

pub struct Lines<'t> {
    text: &'t str,
    index: LineIndex,
    /// The frontend counts from after a byte order mark.
    skipped: usize,
}

impl<'t> Lines<'t> {
    pub fn of(text: &'t str) -> Self {
        // For the protocol, a carriage return ends a line even on its own.
        let index = LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n"));
        Lines { text, index, skipped: if text.starts_with(MARK) { MARK.len_utf8() } else { 0 } }
    }

    /// A position past the end of its line, or of the text, is that end.
    pub fn byte(&self, Position { line, character }: Position) -> usize {
        let Some(line) = self.index.line(line) else { return self.text.len() };
        let (mut units, start) = (0, usize::from(line.start()));
        let within = self.text[line].trim_end_matches(['\r', '\n']).chars().take_while(|letter| {
            units += letter.len_utf16();
            units <= character as usize
        });
        start + within.map(char::len_utf8).sum::<usize>()
    }

    pub fn offset(&self, position: Position) -> usize {
        self.byte(position).saturating_sub(self.skipped)
    }

    pub fn range(&self, bytes: &Bytes<usize>) -> Range {
        let [start, end] =
            [bytes.start, bytes.end].map(|offset| self.position(offset + self.skipped));
        Range { start, end }
    }

    pub fn whole(&self) -> Range {
        Range { start: self.position(0), end: self.position(self.text.len()) }
    }

    fn position(&self, byte: usize) -> Position {
        let place = self.index.line_col(TextSize::new(self.text.floor_char_boundary(byte) as u32));
        let wide = self.index.to_wide(WideEncoding::Utf16, place);
        Position { line: place.line, character: wide.map_or(place.col, |wide| wide.col) }
    }
}

/// A buffer that is no file, such as `untitled:1`, has its URI for a name.
pub fn path_of(uri: &str) -> PathBuf {
    let path = uri.strip_prefix("file://").and_then(|rest| Some(&rest[rest.find('/')?..]));
    let path = path.or(uri.strip_prefix("file:")).unwrap_or(uri);
    OsString::from_vec(percent_decode_str(path).collect()).into()
}

pub fn uri_of(path: &Path) -> Uri {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)).into()
}
