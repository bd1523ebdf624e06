//! The bytes that pass between a coordinator and a worker: binary IR, envelopes and the JSON of
//! the protocol. Opens no socket and computes no element. Every decoder takes untrusted bytes.

mod envelope;
mod fault;
mod instruction;
mod listing;
mod module;
pub mod protocol;
mod reader;
mod tensor;
#[cfg(test)]
mod tests;
mod v1;
mod wide;

pub use envelope::{Job, Quantization, Reply};
pub use fault::{Code, Fault};
pub use instruction::{Abi, Action, Instruction, Register};
pub use listing::{is_listable, listing};
pub use module::{Module, WIDE_VERSION};
pub use tensor::{Dtype, MAX_TENSORS, entry_bytes, travels};
