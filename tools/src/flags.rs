//! The flags that several subcommands share.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use mnc_graph::{Failure, Overflow, Scale};
use mnc_language::{Levels, Warnings};
use mnc_lowering::{Options, Target};

use crate::hints::HintFlags;

/// Which program, and what it means.
#[derive(Args)]
pub struct ProgramFlags {
    /// The Maned source
    pub file: PathBuf,
    /// The source, where `file` only holds it among other things.
    #[arg(skip)]
    pub text: Option<String>,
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
    pub warnings: WarningFlags,
    #[command(flatten)]
    pub hints: HintFlags,
}

#[derive(Args, Default)]
pub struct WarningFlags {
    /// Make the warning with this code an error, or with "warnings" all of them
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    deny: Vec<Warnings>,
    /// Hide the warning with this code, even under --deny warnings, or with "warnings" all of them
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<Warnings>,
}

impl WarningFlags {
    pub fn levels(&self) -> Levels {
        Levels { denied: self.deny.clone(), allowed: self.allow.clone() }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum QuantMode {
    Wrap,
    Sat,
}

impl ProgramFlags {
    /// What a command line gives that names only the source.
    pub fn plain(file: PathBuf) -> Self {
        let (text, flow, trap_overflow, warnings, hints) = Default::default();
        ProgramFlags {
            file,
            text,
            flow,
            trap_overflow,
            quant_mode: QuantMode::Wrap,
            warnings,
            hints,
        }
    }

    pub fn overflow(&self, scale: Scale) -> Result<Overflow, Failure> {
        match (self.trap_overflow, self.quant_mode) {
            (false, QuantMode::Wrap) => Ok(Overflow::Wrap),
            (true, QuantMode::Wrap) => Ok(Overflow::Trap),
            (false, QuantMode::Sat) => Ok(scale.saturation()),
            (true, QuantMode::Sat) => Err(Failure::Usage(
                "--trap-overflow has nothing to trap under --quant-mode sat; give one of them"
                    .into(),
            )),
        }
    }
}

/// The note that a run prints if its results are not those of the language.
pub fn overflow_note(overflow: Overflow) -> Option<String> {
    let Overflow::Saturate(low, high) = overflow else { return None };
    Some(format!(
        "--quant-mode sat: each op's result is clamped to [{low}, {high}] instead of wrapping"
    ))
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
