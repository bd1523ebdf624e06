//! A thin layer over melior's builders, in which loops and arithmetic read like Rust's.

mod builder;
mod library;
mod value;

pub use builder::Builder;
pub use library::{Function, Library};
pub use value::{Reduce, Scalar, Ty, Val};
