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
    pub domain: Option<(usize, &'static str)>,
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

/// Which of an op's keys the three spare bytes of an instruction of bark's ABI v1 hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Axis,
    Convolution,
    Pool,
}

/// How an op treats the decimal places of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Places {
    Unknown,
    /// The result has those that the operands share.
    Kept,
    /// The result has those of both operands together.
    Added,
    /// It reads real numbers at the program's scale.
    Decoded,
}
