//! One subcommand a file.

pub mod build;
mod check_artifact;
mod destination;
mod dot;
pub mod explain;
pub mod inspect;
pub mod lint;
pub mod run;
