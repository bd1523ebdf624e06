//! Finds how deep a schema nests, since the `parquet` crate recurses that deep with no limit.
//!
//! This follows a footer of the usual form, in Thrift's compact protocol, and leaves any other for
//! the crate to judge.

pub const MOST_LEVELS: usize = 64;

/// A field's header has the step from the last field's id, and then its type.
const VERSION_HEADER: u8 = 0x15;
const SCHEMA_HEADER: u8 = 0x19;
const CHILDREN_ID: u8 = 5;

pub fn is_too_deep(file: &[u8]) -> bool {
    find_excess(file).is_some()
}

fn find_excess(file: &[u8]) -> Option<()> {
    let (rest, length) = file.strip_suffix(crate::MAGIC)?.split_last_chunk()?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
    let mut footer = Footer(&rest[start..]);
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
        awaited.push(footer.children()?);
        if awaited.len() > MOST_LEVELS {
            return Some(());
        }
    }
    None
}

struct Footer<'a>(&'a [u8]);

impl Footer<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u64> {
        let digits = self.0.split_off(..=self.0.iter().position(|&byte| byte < 0x80)?)?;
        Some(digits.iter().rfold(0, |high, &digit| high << 7 | u64::from(digit & 0x7F)))
    }

    /// Passes one element of the schema, and gives its number of children.
    fn children(&mut self) -> Option<u64> {
        const STOP: u8 = 0;
        const TRUE: u8 = 1;
        const FALSE: u8 = 2;
        const BYTE: u8 = 3;
        const INT32: u8 = 5;
        const BINARY: u8 = 8;
        const STRUCT: u8 = 12;
        let (mut children, mut id, mut open_structs) = (0, 0_u8, 1_usize);
        while open_structs > 0 {
            let header = self.byte()?;
            let step = header >> 4;
            if open_structs == 1 {
                id = id.checked_add(step)?;
            }
            // An id that is too far from the last is written out. Only a logical type has those.
            if step == 0 && header != STOP {
                self.varint()?;
            }
            match header & 0xF {
                STOP => open_structs -= 1,
                STRUCT => open_structs += 1,
                TRUE | FALSE => {}
                BYTE => _ = self.byte()?,
                // The lowest bit is the sign.
                INT32 if id == CHILDREN_ID => children = self.varint()? >> 1,
                INT32 => _ = self.varint()?,
                BINARY => {
                    let length = self.varint()? as usize;
                    self.0.split_off(..length)?;
                }
                _ => return None,
            }
        }
        Some(children)
    }
}
