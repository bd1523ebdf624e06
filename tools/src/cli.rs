//! Picks the subcommand.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser, Subcommand};
use mnc_graph::Failure;

use crate::commands::{
    build, devices, explain, fmt, import, inspect, lint, lsp, run, serve, test, worker,
};

const EXAMPLES: &str = "\
Examples:
  mnc import model.onnx -o m && mnc build m/model.mnd --verify
  mnc run model.mnd --in x=2x2:1,2,3,4
  mnc build model.mnd -o model --verify && ./model --in x=@batch.csv
  mnc build model.mnd --emit lib --shape x=?x64 --range x=0..16 --freeze w
  mnc explain model.mnd --shape x=1x64";

/// An ahead-of-time compiler for Maned, the integer tensor language
#[derive(Parser)]
#[command(name = "mnc", version, propagate_version = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a program of a TFLite, ONNX or Hugging Face model
    Import(import::Arguments),
    /// Compile a program to an executable, a library or text
    Build(build::Arguments),
    /// Compile a program and run it, or interpret it
    Run(run::Arguments),
    /// Compile a program, and answer HTTP requests with it
    Serve(serve::Arguments),
    /// Report a program's errors and warnings
    Lint(lint::Arguments),
    /// Run the tests that stand beside programs
    Test(test::Arguments),
    /// Lay programs out in the standard style
    Fmt(fmt::Arguments),
    /// Serve an editor by the Language Server Protocol
    Lsp(lsp::Arguments),
    /// Explain a diagnostic's code, or show a program's shapes, ranges, kernels and memory
    Explain(explain::Arguments),
    /// List and check a file that mnc or a worker wrote
    Inspect(inspect::Arguments),
    /// Run the jobs that coordinators send
    Worker(worker::Arguments),
    /// List the workers that answer a probe
    Devices(devices::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Man { folder: PathBuf },
}

pub fn main() -> Result<(), Failure> {
    let mut words: Vec<OsString> = env::args_os().collect();
    // Through a link with the name of one of Maned's tools, mnc is that tool.
    let name = words.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let tool =
        ["run", "lint", "serve"].into_iter().find(|tool| name == Some(&format!("maned-{tool}")));
    if let Some(tool) = tool {
        let is_subcommand = tool == "run" && words.get(1).is_some_and(|word| word == "devices");
        let start = ["mnc"].into_iter().chain((!is_subcommand).then_some(tool));
        words.splice(..1, start.map(OsString::from));
    }
    mnc_native::features::install_all();
    match Cli::parse_from(words).command {
        Command::Import(arguments) => import::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::Run(arguments) => run::run(arguments, tool.is_none()),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Lint(arguments) => lint::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Lsp(arguments) => lsp::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Worker(arguments) => worker::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mnc", &mut script);
            crate::print(script)
        }
        Command::Man { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder).map_err(|error| {
                Failure::Refused(format!("cannot write to {}: {error}", folder.display()))
            })
        }
    }
}
