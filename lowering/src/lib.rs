//! The passes over the `maned` dialect, down to MLIR's LLVM dialect. Never runs LLVM, links or
//! touches a file, and takes no arithmetic from the interpreter.

pub mod native;
mod options;
mod passes;
mod pipeline;
pub mod ranges;
mod services;
pub mod tables;

pub use options::{Architecture, Budget, Machine, Options, Target, Variant};
pub use pipeline::{PASSES, Pass, Stage, lower};
