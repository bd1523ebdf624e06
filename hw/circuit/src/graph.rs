//! What a circuit is made from.

use mnc_graph::{Failure, Origin, Place, ValueId};
use mnc_ops::{OpKind, Overflow};
use mnc_primitives::{Bounds, Program};

/// An optimised flow, and its primitives.
pub struct Graph<'c> {
    pub name: String,
    pub place: Place,
    pub overflow: Overflow,
    /// How many of the values are inputs. Those come first.
    pub inputs: usize,
    pub values: Vec<Value>,
    pub returns: Vec<(String, ValueId)>,
    pub program: Program<'c>,
}

pub struct Value {
    /// The op that gives it, to name in messages.
    pub kind: Option<OpKind>,
    /// `None` if only a run can tell.
    pub shape: Option<Vec<i64>>,
    /// They hold in every run that is not refused.
    pub bounds: Bounds,
    pub origin: Origin,
}

impl Value {
    pub fn count(&self) -> Option<i64> {
        self.shape.as_deref().map(mnc_ops::shape::count)
    }

    /// `reason` follows the name of the value.
    pub fn unsupported(&self, reason: &str) -> Failure {
        let maker = self.kind.map_or(String::new(), |kind| format!(" with {}", kind.label()));
        let Origin { binding, place, .. } = &self.origin;
        Failure::Unsupported(format!(
            "hardware cannot compute '{binding}'{maker}: {reason}\n{}",
            place.excerpt
        ))
    }
}
