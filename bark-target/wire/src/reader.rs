//! Takes little-endian fields from untrusted bytes, and says where a fault lies.

use std::fmt::Display;

use crate::{Code, Fault};

pub struct Reader<'a> {
    rest: &'a [u8],
    /// The offset of `rest`, and that of the field before it.
    offset: usize,
    field: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader { rest: bytes, offset: 0, field: 0 }
    }

    /// A fault of the field that was read last.
    pub fn fault(&self, reason: impl Display) -> Fault {
        Code::BadEnvelope.because(format_args!("at byte {}, {reason}", self.field))
    }

    pub fn require(&self, holds: bool, reason: impl Display) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(self.fault(reason)) }
    }

    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.field = self.offset;
        let left = self.rest.len();
        let taken = self.rest.split_off(..length).ok_or_else(|| {
            self.fault(format_args!("the data is cut short: {left} of {length} bytes are there"))
        })?;
        self.offset += length;
        Ok(taken)
    }

    /// A reader of the next `length` bytes, whose offsets are still those of the whole.
    pub fn part(&mut self, length: usize) -> Result<Reader<'a>, Fault> {
        Ok(Reader { rest: self.bytes(length)?, offset: self.field, field: self.field })
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.bytes(N).map(|bytes| std::array::from_fn(|position| bytes[position]))
    }

    pub fn u8(&mut self) -> Result<u8, Fault> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, Fault> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn i32(&mut self) -> Result<i32, Fault> {
        self.array().map(i32::from_le_bytes)
    }

    /// A u32 of at most `limit`.
    pub fn count(&mut self, what: &str, limit: usize) -> Result<usize, Fault> {
        let count = self.array().map(u32::from_le_bytes)? as usize;
        self.require(count <= limit, format_args!("there are {count} {what}, of at most {limit}"))?;
        Ok(count)
    }

    /// The magic, which is one of those given, and version 1.
    pub fn opening(&mut self, magics: &[(&str, u16)]) -> Result<(usize, u16), Fault> {
        let found = self.bytes(4)?;
        let position = magics.iter().position(|(magic, _)| magic.as_bytes() == found);
        let position = position.ok_or_else(|| {
            self.fault(format_args!("the magic is '{}', not {}", found.escape_ascii(), magics[0].0))
        })?;
        let (version, (magic, latest)) = (self.u16()?, magics[position]);
        let known = if latest == 1 { String::new() } else { format!(" to {latest}") };
        self.require(
            (1..=latest).contains(&version),
            format_args!("{magic} has version {version}, and mnc reads 1{known}"),
        )?;
        Ok((position, version))
    }

    pub fn zero(&mut self, length: usize, what: &str) -> Result<(), Fault> {
        let is_zero = self.bytes(length)?.iter().all(|&byte| byte == 0);
        self.require(is_zero, format_args!("{what} must be 0"))
    }

    pub fn end(mut self) -> Result<(), Fault> {
        self.field = self.offset;
        self.require(self.rest.is_empty(), format_args!("{} bytes trail the end", self.rest.len()))
    }
}

/// Writes what [`Reader::opening`] reads, and a zero flags or status field.
pub fn opening(magic: &str, version: u16) -> Vec<u8> {
    [magic.as_bytes(), &version.to_le_bytes(), &[0, 0]].concat()
}
