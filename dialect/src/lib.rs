//! The `maned` MLIR dialect: its registration, its import from flow graphs, and a typed view
//! for the passes. Transforms nothing itself, and knows no target.

mod build;
pub mod ffi;
mod import;
mod origin;
pub mod rule;
mod types;
mod verify;
mod view;

pub use ffi::{capture_errors, new_context};
pub use import::import;
pub use view::{Elements, FlowView, Kind, Mode, Node};
