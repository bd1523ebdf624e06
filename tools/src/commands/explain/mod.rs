//! `mnc explain`.

mod code;
mod program;

use clap::Arg;
use mnc_graph::Failure;
use mnc_host::InputFlags;

use crate::flags::{CodeFlags, ProgramFlags};

const EXAMPLES: &str = "\
Examples:
  mnc explain E003
  mnc explain model.mnd --shape x=1x64 --range x=0..16 --freeze w";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("file", or_code))]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    program: ProgramFlags,
    #[command(flatten)]
    code: CodeFlags,
}

fn or_code(file: Arg) -> Arg {
    file.value_name("FILE|CODE").help("The Maned source, or a diagnostic's code such as E003")
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let file = &arguments.program.file;
    match file.to_str().filter(|word| code::has_form_of_code(word) && !file.is_file()) {
        Some(code) => crate::print(code::explain(code)?),
        None => program::run(arguments),
    }
}
