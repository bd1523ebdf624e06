//! Native code's own lowering: a schedule of kernel launches, a plan of memory, and the loops.
//!
//! A flow becomes one C function, its *driver*, which computes the shapes that are not known
//! and launches a *kernel* for each step. A kernel does a range of items of one op, or of a
//! fused group, so the runtime can share it among threads. Equal kernels are emitted once.

mod description;
pub(crate) mod driver;
pub(crate) mod emit;
pub(crate) mod forms;
pub(crate) mod freestanding;
mod kernels;
pub(crate) mod launch;
mod launches;
mod map_program;
mod schedule;
mod storage;
mod summary;
mod tuned;

pub use driver::{context_symbols, flow_symbol};
pub use freestanding::{Port, Signature, static_symbol};
pub(crate) use kernels::Kernels;
pub use summary::Summary;
