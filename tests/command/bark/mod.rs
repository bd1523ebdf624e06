//! Binary IR, the client and the worker. Every socket here is on loopback, on a port of its own.

mod emitting;
mod faults;
pub mod harness;
mod routing;
mod serving;
mod vectors;
