//! One call of a flow within a run, and the wires between such calls.

use serde::{Deserialize, Serialize};

use crate::Promise;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    /// An internal step runs only for the input or the prints that need it, and is not listed
    /// among the results.
    pub is_internal: bool,
    /// A part does some of the work of a definition whose returns a later step gives. It always
    /// runs, and is not listed among the results.
    pub is_part: bool,
    /// Where each of the flow's parameters comes from.
    pub arguments: Vec<Wire>,
    pub returns: Vec<String>,
    /// What the flows that take its returns declare of them, each with a position in `returns`.
    pub promises: Vec<(usize, Promise)>,
    /// How often the flow runs. Each later pass takes the returns of the one before as its first
    /// arguments.
    pub passes: u32,
    /// An audit repeats the rounds of a fit in a flow that traps, to settle whether they wrapped.
    /// Its first argument says whether that is in doubt, and the flow returns 0 in its place. If it
    /// is not in doubt, or the flow traps, the step gives back the arguments that it started with.
    pub is_audit: bool,
    pub judgement: Option<Judgement>,
    /// A position in [`Plan::devices`](crate::Plan::devices).
    pub device: Option<usize>,
    /// In an executable, the flow as its device is sent it. Only the client reads these bytes.
    pub remote: Vec<u8>,
}

impl Step {
    /// A scheduled flow that runs once, on the coordinator.
    pub fn new(name: String, arguments: Vec<Wire>, returns: Vec<String>) -> Self {
        Step {
            name,
            is_internal: false,
            is_part: false,
            arguments,
            returns,
            promises: Vec::new(),
            passes: 1,
            is_audit: false,
            judgement: None,
            device: None,
            remote: Vec::new(),
        }
    }

    /// Whether its returns are among the results that a run shows.
    pub fn is_listed(&self) -> bool {
        !self.is_internal && !self.is_part
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wire {
    /// A position in [`Plan::inputs`](crate::Plan::inputs).
    Input(usize),
    Return {
        step: usize,
        position: usize,
    },
}

/// What may be wrong with a fit once a step has run. The step is refused if every verdict finds a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// One for each configuration, or one for all.
    pub verdicts: Vec<Verdict>,
    /// The definition's [`Place::excerpt`](crate::Place::excerpt).
    pub excerpt: String,
}

/// Only the first alert that holds is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// A position among the step's returns. After a fault it is empty, and reading it is refused.
    pub model: Option<usize>,
    pub faults: Vec<Alert>,
    pub notes: Vec<Alert>,
}

/// It holds if any element of `condition` is not 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub condition: Wire,
    pub text: String,
}
