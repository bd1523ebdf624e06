//! The `mnc` command: arguments, the joining of the other crates, and printing. Knows no rule of
//! the language, and builds no IR.

pub mod bark;
mod bundle;
mod cli;
mod commands;
pub mod cross;
mod facts;
mod flags;
mod hardware;
mod hints;
mod library;
mod loaded;
mod printing;
mod source;
pub mod verify;

pub use cli::main;
pub use loaded::Loaded;
pub use printing::print;
use printing::print_aside;
pub use source::Disk;
