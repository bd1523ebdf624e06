//! One tile: value `i` is `(base + offset[i]) * 10^zeros`, and offsets have just enough bits.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

pub const TILE_VALUES: usize = 1024;
/// `zeros`, the bits of an offset, and `base`.
const HEAD_BYTES: usize = 10;
const CRC_BYTES: usize = 4;
const MAX_ZEROS: u8 = 18;

/// Replaces `bytes` with the one tile that these values have.
pub fn encode(values: &[i64], bytes: &mut Vec<u8>) {
    let (mut zeros, mut unit) = (MAX_ZEROS, 10_i64.pow(MAX_ZEROS.into()));
    for value in values {
        while unit > 1 && value % unit != 0 {
            (zeros, unit) = (zeros - 1, unit / 10);
        }
    }
    let reduced = |value: i64| if unit == 1 { value } else { value / unit };
    let [base, top] =
        [values.iter().min(), values.iter().max()].map(|end| end.map_or(0, |&end| reduced(end)));
    let bits = u64::BITS - top.abs_diff(base).leading_zeros();
    bytes.clear();
    bytes.extend([zeros, bits as u8]);
    bytes.extend(base.to_le_bytes());
    let (mut pending, mut pending_bits) = (0_u128, 0);
    for &value in values {
        pending |= u128::from(reduced(value).abs_diff(base)) << pending_bits;
        pending_bits += bits;
        if pending_bits >= u64::BITS {
            bytes.extend((pending as u64).to_le_bytes());
            (pending, pending_bits) = (pending >> u64::BITS, pending_bits - u64::BITS);
        }
    }
    bytes.extend(&pending.to_le_bytes()[..pending_bits.div_ceil(8) as usize]);
    bytes.extend(crc32fast::hash(bytes).to_le_bytes());
}

/// Replaces `bytes` with the next tile of `count` values, and tells whether it is whole.
pub fn read(source: &mut impl Read, count: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.resize(HEAD_BYTES, 0);
    source.read_exact(bytes)?;
    if bytes[0] > MAX_ZEROS || u32::from(bytes[1]) > u64::BITS {
        return Ok(false);
    }
    let covered = HEAD_BYTES + (count * usize::from(bytes[1])).div_ceil(8);
    bytes.resize(covered + CRC_BYTES, 0);
    source.read_exact(&mut bytes[HEAD_BYTES..])?;
    Ok(crc32fast::hash(&bytes[..covered]).to_le_bytes() == bytes[covered..])
}

/// Fills `values` from a whole tile, unless one of them leaves int64.
pub fn decode(bytes: &[u8], values: &mut [i64]) -> Option<()> {
    let (&[zeros, bits, base @ ..], offsets) = bytes.split_first_chunk::<HEAD_BYTES>()?;
    let (unit, base) = (10_i64.pow(zeros.into()), i64::from_le_bytes(base));
    // The checksum pads the last word.
    let mut words = offsets.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let (mut pending, mut pending_bits) = (0_u128, 0);
    for value in values {
        while pending_bits < bits {
            pending |= u128::from(words.next()?) << pending_bits;
            pending_bits += 32;
        }
        let offset = (pending & ((1 << bits) - 1)) as u64;
        (pending, pending_bits) = (pending >> bits, pending_bits - bits);
        *value = base.checked_add_unsigned(offset)?.checked_mul(unit)?;
    }
    Some(())
}

pub fn fits(value: i64, bits: u8) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

/// Adds a tile's values to a tensor's digest.
pub fn hash(values: &[i64], bits: u8, digest: &mut Sha256) {
    let size = usize::from(bits / 8);
    let mut bytes = [0; TILE_VALUES * size_of::<i64>()];
    // Each store spills into the place of the next value, which then overwrites it.
    for (position, value) in values.iter().enumerate() {
        bytes[position * size..][..size_of::<i64>()].copy_from_slice(&value.to_le_bytes());
    }
    digest.update(&bytes[..values.len() * size]);
}
