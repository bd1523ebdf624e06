//! The coordinator's side of bark: makes a flow legal for an encoding, cuts it into jobs, and runs
//! them on workers. Links no MLIR and computes no element, so a compiled executable can carry it.

mod assemble;
mod chain;
mod devices;
pub mod discovery;
mod flags;
mod hearing;
mod http;
mod link;
pub mod models;
mod router;
mod sizing;
mod socket;
mod source;
mod standalone;
mod stepping;

pub use assemble::Style;
pub use flags::RoutingFlags;
pub use link::{Link, Worker};
pub use router::{Lasting, Router, Substitute};
pub use socket::resident_vm;
pub use source::{Source, check_ops};
pub use standalone::Standalone;
