//! Finds how deep a schema nests, since the `parquet` crate recurses that deep with no limit.
//!
//! This follows a footer of the usual form, in Thrift's compact protocol, and leaves any other for
//! the crate to judge.

use crate::thrift::Compact;

pub const MOST_LEVELS: usize = 64;

/// The headers of a footer's first two fields.
const VERSION_HEADER: u8 = 0x15;
const SCHEMA_HEADER: u8 = 0x19;
const CHILDREN_ID: u64 = 5;

pub fn is_too_deep(file: &[u8]) -> bool {
    find_excess(file).is_some()
}

fn find_excess(file: &[u8]) -> Option<()> {
    let (rest, length) = file.strip_suffix(crate::MAGIC)?.split_last_chunk()?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
    let mut footer = Compact(&rest[start..]);
    let (VERSION_HEADER, _, SCHEMA_HEADER) = (footer.byte()?, footer.varint()?, footer.byte()?)
    else {
        return None;
    };
    let elements = match footer.byte()? >> 4 {
        15 => footer.varint()?,
        few => few.into(),
    };
    // For each open group, the children that are still to come.
    let mut awaited: Vec<u64> = Vec::new();
    for _ in 0..elements {
        while awaited.pop_if(|count| *count == 0).is_some() {}
        awaited.last_mut().into_iter().for_each(|count| *count -= 1);
        awaited.extend(footer.counts([CHILDREN_ID])?);
        if awaited.len() > MOST_LEVELS {
            return Some(());
        }
    }
    None
}
