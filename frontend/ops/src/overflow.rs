//! What becomes of a result that does not fit.

use crate::OpKind;

/// What is done with the exact value of each result element of each op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(i32)]
pub enum Overflow {
    /// Wrap to int32, as the language does.
    #[default]
    Wrap = 0,
    /// Refuse the run at the first one outside int32.
    Trap = 1,
    /// Clamp to these bounds, the lowest first.
    Saturate(i32, i32) = 2,
}

impl Overflow {
    /// What an op of this kind does in a flow of this mode.
    #[must_use]
    pub fn of(self, kind: OpKind) -> Overflow {
        if self == Overflow::Wrap && !kind.wraps() { Overflow::Trap } else { self }
    }

    /// As it lies in memory, which is how generated code passes it to the runtime.
    pub fn words(self) -> [i32; 3] {
        match self {
            Overflow::Wrap => [0; 3],
            Overflow::Trap => [1, 0, 0],
            Overflow::Saturate(low, high) => [2, low, high],
        }
    }
}
