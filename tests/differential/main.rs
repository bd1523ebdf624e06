//! Every form of native code against the interpreter, in one process.

mod broken;
mod circuits;
mod forms;
mod freestanding;
mod generator;
mod kernels;
mod random;
mod rewrites;
mod services;
mod values;
