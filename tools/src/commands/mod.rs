//! One subcommand a file.

pub mod build;
pub mod check_artifact;
mod destination;
pub mod devices;
mod dot;
pub mod explain;
pub mod inspect;
pub mod lint;
pub mod run;
pub mod serve;
pub mod worker;
