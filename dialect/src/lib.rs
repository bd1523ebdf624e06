//! The `maned` and `prim` MLIR dialects: their registration, the import and export of flow graphs,
//! and typed views for the passes. Transforms nothing itself, and knows no target.

mod build;
mod export;
pub mod ffi;
mod import;
mod origin;
mod primitives;
pub mod rule;
mod types;
mod verify;
mod view;

pub use export::{Exported, export};
pub use ffi::new_context;
pub use import::import;
pub use origin::capture_errors;
pub use view::{FlowView, Kind, Node};
