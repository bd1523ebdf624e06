//! States each executable op once: its names, arity, parameters and shape rule, and the words
//! of its refusals. Holds no element arithmetic, so the oracle and compiled code can both use it.
//! Never allocates, because compiled objects link it.

#![no_std]

pub mod constants;
mod key;
mod kind;
mod op;
mod overflow;
mod refusal;
mod row;
pub mod shape;
mod table;

pub use key::{Holds, Key, Rounding};
pub use op::{MAX_LIST, MAX_OPERANDS, MAX_SIZES, Op};
pub use overflow::Overflow;
pub use refusal::{Cause, OVERFLOW_TRAP, Refusal, Site};
pub use row::{Domain, Immediate, Places};
pub use table::{Family, OpKind, family};
