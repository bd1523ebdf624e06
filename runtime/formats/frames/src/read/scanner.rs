//! JSON tokens from a stream. A JSON library would refuse Python's `NaN`, and pass numbers through a
//! binary float; only escapes are left to one.

use std::io::{ErrorKind, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use mnc_formats::{BUFFER_BYTES, quoted, reserve};

use crate::limits::MOST_TOKEN_BYTES;
use crate::spelling::{Number, Spelling, is_non_finite};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A value that is written without quotes or brackets.
pub enum Word {
    Null,
    NonFinite,
    Bool(bool),
    Number(Number),
}

pub struct Scanner<'a> {
    source: DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>,
    /// Holds the current token whole. The unread bytes are `start..end`.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    line_feeds: u64,
    returns: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        // Passing UTF-8 through keeps a bad byte from being replaced in silence.
        let source =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let buffer = vec![0; BUFFER_BYTES];
        Scanner { source, buffer, start: 0, end: 0, line_feeds: 0, returns: 0 }
    }

    /// Counted from 1, whether lines end with LF, CRLF or CR.
    pub fn line(&self) -> u64 {
        1 + self.line_feeds.max(self.returns)
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Result<Option<u8>, String> {
        loop {
            match self.unread().first().copied() {
                Some(byte) if byte > b' ' => return Ok(Some(byte)),
                Some(b' ' | b'\t') => {}
                Some(b'\n') => self.line_feeds += 1,
                Some(b'\r') => self.returns += 1,
                Some(control) => return Ok(Some(control)),
                None if self.read_more()? => continue,
                None => return Ok(None),
            }
            self.advance();
        }
    }

    /// Passes the byte that `peek` gave.
    #[inline]
    pub fn advance(&mut self) {
        self.start += 1;
    }

    #[inline]
    pub fn take(&mut self, byte: u8) -> Result<bool, String> {
        let is_next = self.peek()? == Some(byte);
        self.start += usize::from(is_next);
        Ok(is_next)
    }

    /// Passes the byte order marks that joining files leaves between documents.
    pub fn has_document(&mut self) -> Result<bool, String> {
        while self.peek()? == Some(BYTE_ORDER_MARK[0]) {
            self.look_ahead(BYTE_ORDER_MARK.len())?;
            if !self.unread().starts_with(BYTE_ORDER_MARK) {
                break;
            }
            self.start += BYTE_ORDER_MARK.len();
        }
        Ok(self.start < self.end)
    }

    /// Reads items with commas between them, and then the closing bracket.
    #[inline]
    pub fn items(
        &mut self,
        closing: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        if self.take(closing)? {
            return Ok(());
        }
        item(self)?;
        while self.take(b',')? {
            if self.peek()? == Some(closing) {
                return Err(format!("JSON allows no comma before '{}'", char::from(closing)));
            }
            item(self)?;
        }
        if self.take(closing)? {
            return Ok(());
        }
        Err(self.expected(&format!("',' or '{}'", char::from(closing))))
    }

    /// Reads a string from after its opening quote, and appends it unescaped.
    #[inline]
    pub fn string(&mut self, text: &mut Vec<u8>) -> Result<(), String> {
        let (mut length, mut has_escape) = (0, false);
        loop {
            length = self.find(length, |byte| byte == b'"' || byte == b'\\' || byte < b' ')?;
            match self.unread().get(length) {
                Some(b'"') => break,
                Some(b'\\') => (length, has_escape) = (length + 2, true),
                found => return Err(self.broken_string(found.copied())),
            }
        }
        let written = &self.unread()[..length];
        // Unescaping never lengthens a string.
        reserve(text, length)?;
        if has_escape {
            text.extend_from_slice(unescaped(written)?.as_bytes());
        } else {
            text.extend_from_slice(written);
        }
        self.start += length + 1;
        Ok(())
    }

    /// Follows a `peek`.
    #[inline]
    pub fn word(&mut self) -> Result<Word, String> {
        let length = self.find(0, |byte| byte <= b' ' || matches!(byte, b',' | b'}' | b']'))?;
        let word = match &self.unread()[..length] {
            b"null" => Some(Word::Null),
            b"true" => Some(Word::Bool(true)),
            b"false" => Some(Word::Bool(false)),
            text => match Spelling::of(text).filter(Spelling::is_json) {
                Some(spelling) => Some(Word::Number(spelling.number()?)),
                None => is_non_finite(text).then_some(Word::NonFinite),
            },
        };
        let word = word.ok_or_else(|| self.expected("a JSON value"))?;
        self.start += length;
        Ok(word)
    }

    /// Follows a `peek`.
    #[cold]
    pub fn expected(&mut self, wanted: &str) -> String {
        const SHOWN_BYTES: usize = 24;
        if let Err(unreadable) = self.look_ahead(SHOWN_BYTES) {
            return unreadable;
        }
        let line = self.unread().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        match &line[..line.len().min(SHOWN_BYTES)] {
            [] => format!("expected {wanted}, but the text ends"),
            found @ [b'/' | b'#' | b'`', ..] => {
                format!("JSON has no comments or code fences; remove {}", quoted(found))
            }
            found => format!("expected {wanted}, found {}", quoted(found)),
        }
    }

    #[cold]
    fn broken_string(&self, found: Option<u8>) -> String {
        match found {
            None => "the text ends inside a string".into(),
            Some(b'\n' | b'\r') => "the line ends inside a string".into(),
            Some(control) => {
                format!("a string holds the byte {control:#04x}, which needs an escape")
            }
        }
    }

    #[inline]
    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The offset of the first unread byte from `offset` on that ends a token, or else of the end.
    #[inline]
    fn find(&mut self, mut offset: usize, is_end: impl Fn(u8) -> bool) -> Result<usize, String> {
        loop {
            let rest = self.unread().get(offset..).unwrap_or_default();
            if let Some(found) = rest.iter().position(|&byte| is_end(byte)) {
                return Ok(offset + found);
            }
            offset += rest.len();
            if !self.read_more()? {
                return Ok(self.unread().len());
            }
        }
    }

    fn look_ahead(&mut self, count: usize) -> Result<(), String> {
        while self.unread().len() < count && self.read_more()? {}
        Ok(())
    }

    /// Keeps the unread bytes, and says whether any were added.
    #[cold]
    fn read_more(&mut self) -> Result<bool, String> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end >= MOST_TOKEN_BYTES {
            return Err(format!(
                "a string or number reaches the limit of {MOST_TOKEN_BYTES} bytes"
            ));
        }
        if self.end == self.buffer.len() {
            reserve(&mut self.buffer, self.end)?;
            self.buffer.resize(2 * self.end, 0);
        }
        loop {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(count) => {
                    self.end += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(format!("cannot read it: {error}")),
            }
        }
    }
}

pub fn as_text(bytes: &[u8]) -> Result<&str, String> {
    str::from_utf8(bytes)
        .map_err(|_| format!("{} is not UTF-8; save the file as UTF-8", quoted(bytes)))
}

fn unescaped(written: &[u8]) -> Result<String, String> {
    serde_json::from_str(&["\"", as_text(written)?, "\""].concat())
        .map_err(|_| format!("the string {} has an invalid escape", quoted(written)))
}
