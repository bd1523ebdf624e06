//! What a row of the table can say about its op.

use crate::Key;

/// The value of a key that is left out.
#[derive(Clone, Copy)]
pub(crate) enum Fallback {
    Unstated,
    Is(i32),
    Like(Key),
}

/// What only some rows state. [`OpKind`](crate::OpKind) has a method that explains each.
pub(crate) struct Traits {
    pub results: usize,
    pub opcode: Option<u8>,
    pub immediate: Immediate,
    pub commutes: bool,
    pub wraps: bool,
    pub sizes: usize,
    pub domain: Option<(usize, Domain)>,
    pub fixed_keys: &'static [(Key, i64)],
    pub places: Places,
    pub reserved: bool,
    pub algorithm: Option<i64>,
}

pub(crate) const PLAIN: Traits = Traits {
    results: 1,
    opcode: None,
    immediate: Immediate::None,
    commutes: false,
    wraps: true,
    sizes: 0,
    domain: None,
    fixed_keys: &[],
    places: Places::Unknown,
    reserved: true,
    algorithm: None,
};

/// What is wrong with an operand that an op refuses. The words follow its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Element(&'static str),
    /// An element is no index of the axis that it picks from.
    Index,
    Whole(&'static str),
}

/// Which of an op's keys the three spare bytes of an instruction of bark's ABI v1 hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Axis,
    Convolution,
    Pool,
}

/// How an op treats the decimal places of its operands. "The unit" is the op's `unit` key, or else
/// the program's scale. A list holds positions of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Places {
    Unknown,
    /// The result has those that the operands share.
    Kept,
    /// The same for some operands. The others are indices, counts or conditions. With none, the
    /// result is like a whole literal, as a length is.
    KeptOf(&'static [usize]),
    /// The result has those of both operands together.
    Added,
    /// The last operand divides the product of the others.
    Divided,
    /// A product that is divided by the unit.
    AddedLessUnit,
    /// A quotient that is multiplied by the unit.
    DividedPlusUnit,
    /// It reads and gives real numbers at the unit.
    Decoded,
    /// The same, where only some operands are real numbers.
    DecodedOf(&'static [usize]),
    /// It gives real numbers at the unit, whatever the scale of its operand.
    Normalized,
    /// It gives indices or flags, which have no places.
    Raw,
    /// One for each of several results.
    Each(&'static [Places]),
}
