//! What a circuit is made from.

use std::sync::Arc;

use mnc_graph::{Failure, Origin, Place, ValueId};
use mnc_ops::{Op, OpKind};

/// An optimised flow, in which every shape is known.
pub struct Graph {
    pub name: String,
    pub place: Place,
    /// The stored integer that stands for 1.
    pub unit: i64,
    pub finish: Finish,
    /// The inputs in order, then the others after their operands.
    pub values: Vec<Value>,
    pub returns: Vec<(String, ValueId)>,
}

pub struct Value {
    pub kind: Kind,
    pub shape: Vec<i64>,
    /// Inclusive bounds, which hold in every run that is not refused.
    pub range: (i32, i32),
    pub origin: Origin,
}

pub enum Kind {
    Input,
    /// The elements, which may be left out if the range holds only one number.
    Constant(Vec<i32>),
    Apply {
        op: Op,
        operands: Vec<ValueId>,
        table: Option<Arc<Table>>,
    },
}

/// What becomes of an exact result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// It stays whole, as a step within an op does.
    Exact,
    Wrap,
    Trap,
    Clamp(i32, i32),
}

/// A rising function in millionths, sampled every 64 thousandths.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    pub name: &'static str,
    /// The argument of the first sample, in thousandths.
    pub first: i64,
    /// The last one is there twice, so that each has a successor.
    pub samples: Vec<i32>,
    /// The greatest stored argument that is not refused.
    pub greatest_argument: Option<i64>,
}

pub const NO_CIRCUIT: &str = "no circuit is generated for this op";

/// `reason` follows the name of the value that cannot be built.
pub fn unsupported(kind: Option<OpKind>, origin: &Origin, reason: &str) -> Failure {
    let maker = kind.map_or(String::new(), |kind| format!(" with {}", kind.name()));
    Failure::Unsupported(format!(
        "hardware cannot compute '{}'{maker}: {reason}\n{}",
        origin.binding, origin.place.excerpt
    ))
}
