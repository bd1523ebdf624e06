//! Steps through Thrift's compact protocol, for what the `parquet` crate keeps to itself.

pub struct Compact<'a>(pub &'a [u8]);

impl<'a> Compact<'a> {
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(count).ok()?)
    }

    pub fn varint(&mut self) -> Option<u64> {
        let digits = self.0.split_off(..=self.0.iter().position(|&byte| byte < 0x80)?)?;
        Some(digits.iter().rfold(0, |high, &digit| high << 7 | u64::from(digit & 0x7F)))
    }

    /// Passes a struct that holds no list, and gives the counts in the fields of these ids. One
    /// that is absent is 0.
    pub fn counts<const N: usize>(&mut self, ids: [u64; N]) -> Option<[u64; N]> {
        const STOP: u8 = 0;
        const TRUE: u8 = 1;
        const FALSE: u8 = 2;
        const BYTE: u8 = 3;
        const INT16: u8 = 4;
        const INT64: u8 = 6;
        const BINARY: u8 = 8;
        const STRUCT: u8 = 12;
        let (mut counts, mut id, mut open_structs) = ([0; N], 0_u64, 1_usize);
        while open_structs > 0 {
            // A field's header has the step from the last field's id, and then its type. An id too
            // far from the last is written out. The lowest bit of a number is its sign.
            let header = self.byte()?;
            let next_id = match header >> 4 {
                0 if header != STOP => self.varint()? >> 1,
                step => id + u64::from(step),
            };
            let is_own = open_structs == 1;
            if is_own {
                id = next_id;
            }
            match header & 0xF {
                STOP => open_structs -= 1,
                STRUCT => open_structs += 1,
                TRUE | FALSE => {}
                BYTE => _ = self.byte()?,
                INT16..=INT64 => {
                    let count = self.varint()? >> 1;
                    if let Some(slot) = ids.iter().position(|&wanted| is_own && wanted == id) {
                        counts[slot] = count;
                    }
                }
                BINARY => {
                    let length = self.varint()?;
                    self.bytes(length)?;
                }
                _ => return None,
            }
        }
        Some(counts)
    }
}
