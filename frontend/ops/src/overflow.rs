//! What becomes of a result that does not fit.

use crate::{Key, Op, OpKind};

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
    /// What the op does in a flow of this mode.
    #[must_use]
    pub fn of(self, op: &Op) -> Overflow {
        // A length or an order is no number at the program's scale.
        let gives_indices = matches!(
            (op.kind, op.get(Key::Output)),
            (OpKind::Dim | OpKind::Argsort, _) | (OpKind::Topk, 1)
        );
        match self {
            Overflow::Wrap if !op.kind.wraps() => Overflow::Trap,
            Overflow::Saturate(..) if gives_indices => Overflow::Wrap,
            _ => self,
        }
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
