//! Turns the primitives of a flow of fixed shapes into a circuit, writes its folder and simulates
//! it. Never links MLIR, and takes no arithmetic from the interpreter: the answers that a
//! testbench expects are handed in.

mod circuit;
mod delivery;
mod design;
mod expansion;
mod folded;
mod graph;
mod parallel;
mod port;
mod scalar;
mod stage;
mod staging;

pub use circuit::Circuit;
pub use delivery::{Folder, Runs, Simulator, draw_runs};
pub use design::{ArrayUse, Settings, Style};
pub use graph::{Graph, Value};
pub use port::Port;
