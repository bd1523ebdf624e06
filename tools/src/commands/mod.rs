//! One subcommand a file.

pub mod build;
mod dot;
pub mod explain;
pub mod lint;
pub mod run;
