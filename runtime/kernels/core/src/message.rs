//! The text of a context's last refusal.

use core::fmt::{self, Write};

use crate::abi::EXACT_LIMBS;

const CAPACITY: usize = 4096;

/// Has a fixed size, so that running out of memory can be reported too. A longer text is cut.
pub struct Message {
    bytes: [u8; CAPACITY],
    length: usize,
}

impl Message {
    pub const EMPTY: Message = Message { bytes: [0; CAPACITY], length: 0 };

    pub fn clear(&mut self) {
        (self.length, self.bytes[0]) = (0, 0);
    }

    pub fn set(&mut self, text: impl fmt::Display) {
        self.clear();
        // The only failure is the cut.
        let _ = write!(self, "{text}");
    }

    pub fn as_c_string(&self) -> *const u8 {
        self.bytes.as_ptr()
    }
}

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let kept = text.floor_char_boundary(CAPACITY - 1 - self.length);
        self.bytes[self.length..][..kept].copy_from_slice(&text.as_bytes()[..kept]);
        self.length += kept;
        self.bytes[self.length] = 0;
        if kept == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// A two's complement integer, least significant limb first.
pub struct Exact(pub [u64; EXACT_LIMBS]);

impl From<i128> for Exact {
    fn from(value: i128) -> Self {
        Exact(core::array::from_fn(|limb| (value >> (64 * limb).min(127)) as u64))
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut magnitude = self.0;
        if magnitude[EXACT_LIMBS - 1].cast_signed() < 0 {
            f.write_char('-')?;
            let mut carry = true;
            for limb in &mut magnitude {
                (*limb, carry) = (!*limb).overflowing_add(carry.into());
            }
        }
        write_digits(magnitude, f)
    }
}

fn write_digits(mut limbs: [u64; EXACT_LIMBS], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    const GROUP: u64 = 1_000_000_000;
    let mut remainder = 0;
    for limb in limbs.iter_mut().rev() {
        let high = remainder << 32 | *limb >> 32;
        let low = (high % GROUP) << 32 | *limb & 0xffff_ffff;
        (*limb, remainder) = (((high / GROUP) << 32) | (low / GROUP), low % GROUP);
    }
    if limbs.iter().all(|&limb| limb == 0) {
        return write!(f, "{remainder}");
    }
    write_digits(limbs, f)?;
    write!(f, "{remainder:09}")
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::string::ToString;

    use super::*;

    #[test]
    fn exact_values_print_in_decimal() {
        for value in [0, 7, -1, 1_000_000_000, -10_000_000_000, i128::MAX, i128::MIN] {
            assert_eq!(Exact::from(value).to_string(), value.to_string());
        }
        let two_to_the_192 = "6277101735386680763835789423207666416102355444464034512896";
        assert_eq!(Exact([0, 0, 0, 1, 0]).to_string(), two_to_the_192);
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let mut message = Message::EMPTY;
        message.set("é".repeat(CAPACITY));
        assert_eq!(message.length, CAPACITY - 2);
        assert_eq!(message.bytes[message.length], 0);
    }
}
