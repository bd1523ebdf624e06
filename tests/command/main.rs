//! The built `mnc`, used as a user would use it. Links no compiler of its own.

mod artifacts;
mod bark;
mod bundles;
mod c_interface;
mod cache;
#[path = "../case.rs"]
mod case;
mod codes;
mod conformance;
mod data;
mod docs;
mod editors;
mod examples;
mod explain;
mod folder;
mod formatting;
mod frames;
mod freestanding;
mod hardware;
mod help;
mod hints;
mod layers;
mod learning;
mod libraries;
mod limits;
mod linking;
mod model_workers;
mod overwriting;
mod passes;
mod running;
mod serve;
mod testing;
mod verifying;
