//! `mnc inspect`.

use std::path::PathBuf;

use mnc_graph::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that mnc or a worker wrote
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<(), Failure> {
    Err(Failure::Refused(format!("{}: not a format that mnc stores", file.display())))
}
