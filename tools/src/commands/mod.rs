//! One subcommand a file.

pub mod build;
pub mod devices;
pub mod explain;
pub mod fmt;
pub mod import;
pub mod inspect;
pub mod lint;
pub mod lsp;
pub mod run;
pub mod serve;
pub mod test;
pub mod worker;
