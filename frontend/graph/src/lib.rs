//! What the frontend hands to every target: flow graphs, and the plan that wires them to inputs
//! and outputs. Plain data; never parses, computes an element or opens a file.

mod failure;
mod flow;
mod hints;
mod plan;
mod scale;
mod tensor;

pub use failure::Failure;
pub use flow::{Flow, Node, NodeKind, Origin, Parameter, Place, Program, Return, ValueId};
pub use plan::{Format, Input, Output, Plan, Print, Promise, Source, Step, Wire};
pub use scale::{Overflow, Scale};
pub use tensor::Tensor;
