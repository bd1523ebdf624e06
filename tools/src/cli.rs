//! The subcommands, and the flags that several of them share.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use mnc_graph::{Failure, Overflow, Scale};
use mnc_lowering::{Options, Target};

use crate::commands::{build, devices, explain, inspect, lint, run, serve, worker};
use crate::hints::HintFlags;

const EXAMPLES: &str = "\
Examples:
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
    /// Compile a program to an executable, a library or text
    Build(build::Arguments),
    /// Compile a program and run it, or interpret it
    Run(run::Arguments),
    /// Compile a program, and answer HTTP requests with it
    Serve(serve::Arguments),
    /// Report a program's errors and warnings
    Lint(lint::Arguments),
    /// Show each binding's shape, proved range and kernel, and the memory plan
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

/// Which program, and what it means.
#[derive(Args)]
pub struct ProgramFlags {
    /// The Maned source
    pub file: PathBuf,
    /// Take only this flow, which may be a helper
    #[arg(long, value_name = "NAME")]
    pub flow: Option<String>,
    /// Refuse the run at the first result outside int32, instead of wrapping it
    #[arg(long)]
    trap_overflow: bool,
    /// What becomes of a result: wrap to int32, or saturate to the declared range
    #[arg(long, value_name = "MODE", default_value = "wrap")]
    quant_mode: QuantMode,
    #[command(flatten)]
    pub hints: HintFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum QuantMode {
    Wrap,
    Sat,
}

impl ProgramFlags {
    pub fn overflow(&self) -> Result<Overflow, Failure> {
        match (self.trap_overflow, self.quant_mode) {
            (false, QuantMode::Wrap) => Ok(Overflow::Wrap),
            (true, QuantMode::Wrap) => Ok(Overflow::Trap),
            (false, QuantMode::Sat) => Ok(Overflow::Saturate),
            (true, QuantMode::Sat) => Err(Failure::Usage(
                "--trap-overflow has nothing to trap under --quant-mode sat; give one of them"
                    .into(),
            )),
        }
    }
}

/// The note that a run prints if its results are not those of the language.
pub fn overflow_note(overflow: Overflow, scale: Scale) -> Option<String> {
    let (low, high) = scale.saturation_bounds();
    (overflow == Overflow::Saturate).then(|| {
        format!(
            "--quant-mode sat: each op's result is clamped to [{low}, {high}] instead of wrapping"
        )
    })
}

/// How native code is made. None of these changes a result.
#[derive(Args)]
#[command(next_help_heading = "Code")]
pub struct CodeFlags {
    /// 0 makes one plain loop for each op; any other level optimises fully
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// Build for this CPU alone (native: this machine's), instead of choosing at start
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Give every value memory of its own
    #[arg(long)]
    pub no_buffer_reuse: bool,
    /// Refuse a program that is not proved free of wrapping
    #[arg(long)]
    pub deny_wrap: bool,
}

impl CodeFlags {
    /// `default_cpu` stands in for a missing `--cpu`.
    pub fn options(&self, default_cpu: Option<&str>) -> Result<Options, Failure> {
        let target = self.cpu.as_deref().or(default_cpu).map(mnc_codegen::target_for_cpu);
        Ok(self.options_for(target.transpose()?.unwrap_or_else(Target::any_cpu)))
    }

    pub fn freestanding(&self, triple: &str) -> Result<Options, Failure> {
        Ok(self.options_for(mnc_codegen::target_for_triple(triple, self.cpu.as_deref())?))
    }

    fn options_for(&self, target: Target) -> Options {
        let (optimise, reuse_buffers) = (self.level > 0, !self.no_buffer_reuse);
        Options { optimise, reuse_buffers, deny_wrap: self.deny_wrap, target, ..Options::default() }
    }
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
    mnc_parts::install_all();
    match Cli::parse_from(words).command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Run(arguments) => run::run(arguments, tool.is_none()),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Lint(arguments) => lint::run(&arguments),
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
