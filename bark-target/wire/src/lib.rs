//! The bytes that pass between a coordinator and a worker: binary IR, envelopes and the JSON of
//! the protocol. Opens no socket and computes no element. Every decoder takes untrusted bytes.

mod envelope;
mod fault;
mod listing;
mod module;
pub mod protocol;
mod reader;
mod tensor;
#[cfg(test)]
mod tests;
mod v1;
mod wide;

pub use envelope::{Job, MAX_TENSORS, Quantization, Reply};
pub use fault::{Code, Fault};
pub use listing::{is_listable, listing};
pub use module::{Abi, Action, Instruction, Module, Register};
pub use tensor::{Dtype, entry_bytes, travels};
