//! The bits between two markers, and the Huffman codes in them.

use super::{Checked, GARBLED, MISSING};

const LONGEST_CODE: usize = 16;
/// Some cameras leave a few stray bytes before a marker.
const MOST_STRAY_BYTES: usize = 16;

pub struct Code {
    /// For each length from 1, the first code that is longer, and how many symbols are not.
    ends: [(usize, usize); LONGEST_CODE],
    symbols: Vec<u8>,
}

impl Code {
    /// There are as many symbols as the counts add up to.
    pub fn new(counts: &[u8; LONGEST_CODE], symbols: &[u8]) -> Code {
        let mut end = (0, 0);
        let ends = counts.map(usize::from).map(|count| {
            end = (2 * end.0 + count, end.1 + count);
            end
        });
        Code { ends, symbols: symbols.to_vec() }
    }
}

pub struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
    /// The next bits, from the top.
    window: u64,
    filled: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Bits { bytes, position: 0, window: 0, filled: 0 }
    }

    /// The next 16 bits, with zeros past the end.
    #[inline]
    fn peek(&mut self) -> usize {
        while self.filled < LONGEST_CODE
            && let Some(&byte) = self.bytes.get(self.position)
        {
            self.position += 1 + usize::from(byte == 0xFF);
            self.filled += 8;
            self.window |= u64::from(byte) << (64 - self.filled);
        }
        (self.window >> (64 - LONGEST_CODE)) as usize
    }

    /// Reads a number of at most 16 bits.
    #[inline]
    pub fn take(&mut self, count: usize) -> Checked<usize> {
        let number = self.peek() >> LONGEST_CODE.checked_sub(count).ok_or(GARBLED)?;
        self.filled = self.filled.checked_sub(count).ok_or(MISSING)?;
        self.window <<= count;
        Ok(number)
    }

    #[inline]
    pub fn symbol(&mut self, code: &Code) -> Checked<u8> {
        let next = self.peek();
        for (length, &(end, symbols)) in (1..).zip(&code.ends) {
            let start = next >> (LONGEST_CODE - length);
            if start < end {
                self.take(length)?;
                return Ok(code.symbols[symbols - (end - start)]);
            }
        }
        Err(GARBLED)
    }

    /// Bytes left after the last block show that the codes fell out of step, unless they are
    /// padding. Zeros that began among the blocks are a hole in the file.
    pub fn finish(self) -> Checked<()> {
        let (read, left) = self.bytes.split_at(self.position);
        let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
        let is_padding = || is_zero(left) && !read.last_chunk::<8>().is_some_and(|it| is_zero(it));
        if left.len() <= MOST_STRAY_BYTES || is_padding() { Ok(()) } else { Err(GARBLED) }
    }
}
