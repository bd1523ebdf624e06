//! Turns a flow of fixed shapes and proved ranges into a circuit, writes its folder and simulates
//! it. Never links MLIR, and takes no arithmetic from the interpreter: the answers that a
//! testbench expects are handed in.

mod circuit;
mod folded;
mod folder;
mod graph;
mod lower;
mod nest;
mod parallel;
mod port;
mod scalar;

pub use circuit::{ArrayUse, Circuit, Settings, Style};
pub use folder::{Folder, Runs, Simulator, draw_runs};
pub use graph::{Finish, Graph, Kind, NO_CIRCUIT, Table, Value, unsupported};
pub use port::Port;
