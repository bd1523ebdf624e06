//! Every target against the interpreter, in one process.

mod broken;
#[path = "../case.rs"]
mod case;
mod circuits;
mod codes;
mod expansion;
mod formatting;
mod forms;
mod freestanding;
mod hints;
mod kernels;
mod native;
mod networks;
mod programs;
mod ranges;
mod rewrites;
mod services;
mod standard;
mod targets;
mod values;
mod workers;
