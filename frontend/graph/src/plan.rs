//! What a run does around its flows. A compiled executable carries one of these.

mod data;

use std::fmt;

use mnc_ops::shape::{Shown, admits};
use serde::{Deserialize, Serialize};

pub use self::data::*;
use crate::{Alert, Device, Scale, Step, Tensor, Wire};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub scale: Scale,
    /// One for each `in::` name in the order of its last declaration, then one for each
    /// parameter that nothing else binds.
    pub inputs: Vec<Input>,
    /// Initializers, then scheduled flows in definition order, then the flow that computes what
    /// is printed. Their wires form no cycle.
    pub steps: Vec<Step>,
    /// The `out::` lines in source order.
    pub outputs: Vec<Output>,
    /// The top-level `return(...)` statements in source order.
    pub prints: Vec<Print>,
    /// The `device::` blocks in source order.
    pub devices: Vec<Device>,
    pub alerts: Vec<Alert>,
}

impl Plan {
    /// A plan that does nothing.
    pub fn new(scale: Scale) -> Self {
        let (inputs, steps, outputs, prints, devices, alerts) = Default::default();
        Plan { scale, inputs, steps, outputs, prints, devices, alerts }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    /// How a file or a JSON value given for it is read.
    pub format: Format,
    pub default: Option<Source>,
    /// False only under `--flow`, for an input that no step and no `out::` reads.
    pub is_needed: bool,
    /// A frozen input is a constant of the build, and cannot be supplied.
    pub is_frozen: bool,
    pub promise: Promise,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// With the column selector, which is empty for all columns.
    Csv { selector: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Literal(Tensor),
    File(String),
    /// The one return of the initializer at this position in [`Plan::steps`].
    Initializer(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    /// `None` under `--flow`, for the return of a flow that does not run.
    pub value: Option<Wire>,
    pub format: Format,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Print {
    Line(String),
    /// The value is a return of the last step, and the label is its terms as written.
    Value {
        label: String,
        value: Wire,
    },
}

/// What `--shape` and `--range` say about an input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Promise {
    /// A dimension may be [`UNKNOWN`](mnc_ops::shape::UNKNOWN).
    pub shape: Option<Vec<i64>>,
    /// Inclusive bounds on the stored integers.
    pub range: Option<(i32, i32)>,
}

impl Promise {
    /// Says how the value breaks the promise, in words that follow the input's name.
    pub fn broken_by(&self, value: &Tensor) -> Option<impl fmt::Display> {
        if let Some(promised) = self.shape.as_ref().filter(|shape| !admits(shape, value.shape())) {
            let (found, promised) = (Shown(value.shape()), Shown(promised));
            return Some(format!("has shape {found}, but --shape promised {promised}"));
        }
        let (low, high) = self.range?;
        let element = value.data().iter().position(|stored| !(low..=high).contains(stored))?;
        let stored = value.data()[element];
        Some(format!("holds {stored} at element {element}, but --range promised {low}..{high}"))
    }
}
