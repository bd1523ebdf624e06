//! The reference interpreter: evaluates a flow one op at a time, in exact integers. Never
//! optimises, opens a file or links MLIR, and shares no arithmetic with compiled code, so that
//! their agreement means something.

mod apply;
mod constructor;
mod coordinates;
mod elements;
mod elementwise;
mod factorization;
mod fixed;
mod fourier;
mod indexing;
mod lanes;
mod layout;
mod matrix;
mod network;
mod normalization;
mod profile;
mod reduction;
mod rounding;
mod service;
mod spatial;
mod tables;
#[cfg(test)]
mod tests;
mod walk;

use mnc_graph::{Failure, Flow, Overflow, Tensor};

pub use walk::{evaluate, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Applies to the result of every op, but not in an initializer, which always wraps.
    pub overflow: Overflow,
    /// Whether a value is freed after its last use.
    pub reuse_buffers: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options { overflow: Overflow::Wrap, reuse_buffers: true }
    }
}

/// Runs the steps of a plan, each on one thread. `flows[i]` is the body of step `i`.
pub struct Interpreter<'a> {
    pub flows: &'a [Flow],
    pub options: Options,
}

impl mnc_host::Executor for Interpreter<'_> {
    fn run(&self, step: usize, arguments: &[&Tensor], _: usize) -> Result<Vec<Tensor>, Failure> {
        evaluate(&self.flows[step], arguments, self.options)
    }
}
