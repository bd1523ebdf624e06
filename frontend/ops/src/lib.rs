//! States each executable op once: its names, arity, parameters and shape rule, and the words
//! of its refusals. Holds no element arithmetic, so the oracle and compiled code can both use it.
//! Never allocates, because compiled objects link it.

#![no_std]

mod op;
mod refusal;
pub mod shape;
mod table;
pub mod view;

pub use op::{Holds, Key, MAX_OPERANDS, Op};
pub use refusal::{Cause, OVERFLOW_TRAP, Refusal, Site};
pub use table::{Family, OpKind};
