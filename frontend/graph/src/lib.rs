//! What the frontend hands to every target: flow graphs, and the plan that wires them to inputs
//! and outputs. Plain data; never parses, computes an element or opens a file.

mod cut;
mod device;
mod failure;
mod flow;
mod hints;
mod legend;
mod lineage;
pub mod loops;
mod plan;
mod promise;
mod scale;
mod step;
mod tensor;
mod wording;

pub use device::{DEFAULT_PORT, Device, Location, Setting};
pub use failure::Failure;
pub use flow::{Flow, Node, NodeKind, Origin, Parameter, Place, Program, Return, ValueId};
pub use legend::{Classes, Encoding, Heading, Label, Legend, Meaning};
pub use lineage::{ExpandedFit, Lineage, Pedigree};
pub use mnc_ops::Overflow;
pub use plan::*;
pub use promise::Promise;
pub use scale::{Decimals, Scale};
pub use step::{Alert, Judgement, Step, Verdict, Wire};
pub use tensor::Tensor;
pub use wording::{Counted, nearest};
