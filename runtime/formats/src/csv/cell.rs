//! What one cell holds.

use crate::number::{Number, split_sign};

/// How programs and spreadsheets write a missing value, in lower case.
const GAPS: &str =
    "na n/a nan null - #n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc!";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Number,
    /// Stands where a number should, so it is never a name: a missing value or an infinity.
    Gap,
    Word,
}

pub fn kind(cell: &[u8]) -> Kind {
    let is = |text: &[u8], name: &str| text.eq_ignore_ascii_case(name.as_bytes());
    let is_non_finite =
        || ["inf", "infinity", "nan"].iter().any(|name| is(split_sign(cell).1, name));
    if Number::scan(cell).is_some() {
        Kind::Number
    } else if cell.is_empty() || GAPS.split(' ').any(|gap| is(cell, gap)) || is_non_finite() {
        Kind::Gap
    } else {
        Kind::Word
    }
}

/// Strips spaces, tabs and no-break spaces, and the quotes that a leading space hid from the parser.
#[inline]
pub fn trim(mut cell: &[u8]) -> &[u8] {
    loop {
        cell = match cell {
            [b' ' | b'\t', rest @ ..]
            | [rest @ .., b' ' | b'\t']
            | [0xC2, 0xA0, rest @ ..]
            | [rest @ .., 0xC2, 0xA0]
            | [b'"', rest @ .., b'"'] => rest,
            _ => return cell,
        };
    }
}
