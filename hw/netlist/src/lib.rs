//! A synchronous netlist in which every signal is an exact integer with proved bounds, so that
//! widths follow from the arithmetic. Knows nothing of Maned, tensors or bus protocols, and never
//! touches a file.

mod arithmetic;
mod logic;
mod netlist;
mod pipeline;
mod state;
mod verilog;

pub use logic::balanced;
pub use mnc_primitives::Bounds;
pub use netlist::{Netlist, Operand, Signal};
pub use num_bigint::BigInt;
pub use state::{Memory, Register};
pub use verilog::{Census, MemoryUse, Names, Verilog, identifier, module_name};
