//! The layouts of the tensors that hold a model or a packed value, which the compiler and the
//! runtime both read. Never allocates, and fits, predicts and packs nothing.

#![no_std]

pub mod model;
pub mod packed;
