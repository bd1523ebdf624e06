//! `mnc run`.

use std::io;

use clap::ValueEnum;
use mnc_codegen::{Build, Cache};
use mnc_graph::{Failure, Program};
use mnc_host::{InputFlags, OutputFlags};
use mnc_lowering::Stage;
use mnc_oracle::Interpreter;

use crate::cli::{CodeFlags, ProgramFlags, overflow_note};
use crate::hardware::{self, HardwareFlags};
use crate::verify::Verifier;
use crate::{Loaded, hints, source};

#[derive(clap::Args)]
pub struct Arguments {
    /// What runs the flows
    #[arg(long, default_value = "native")]
    target: Target,
    /// Run both native code and the interpreter, and compare every output exactly
    #[arg(long)]
    verify: bool,
    /// Use at most this many threads (0: every core); never changes a result
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    program: ProgramFlags,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Compiled code, kept in a cache
    Native,
    /// The reference interpreter
    Interp,
    /// The generated circuit, simulated
    Hw,
}

pub fn run(arguments: &Arguments, shows_warnings: bool) -> Result<(), Failure> {
    let Arguments { target, verify, threads, outputs, code, .. } = arguments;
    // The interpreter against itself could not fail, so it is compared with native code.
    let target = if *verify && *target == Target::Interp { Target::Native } else { *target };
    let (overflow, options) = (arguments.program.overflow()?, code.options(None)?);
    let hints = &arguments.program.hints;
    let mut program = source::program(&arguments.program, shows_warnings)?;
    outputs.check(&program.plan)?;
    let mut inputs = mnc_host::prepare(&program.plan, &arguments.inputs, |input| {
        input.is_needed || hints.freezes(input)
    })?;
    let construct = match target {
        Target::Interp => hints::construct_by_interpreter,
        _ if *verify => hints::construct_verified,
        _ => hints::construct_natively,
    };
    hints.freeze(&mut program, &mut inputs, construct)?;
    inputs.check_complete(&program.plan)?;
    inputs.notes.extend(overflow_note(overflow, program.plan.scale));

    let Program { plan, flows } = &program;
    let build = Build { flows, overflow, options: &options };
    let outcome = match target {
        Target::Native => {
            let loaded = Loaded::new(&Cache::for_user().library(&build)?)?;
            mnc_host::execute(plan, &loaded.executor(&program, &options.prefix)?, &inputs, *threads)
        }
        Target::Hw => hardware::run(&arguments.hardware, &program, &build, &inputs, *verify),
        Target::Interp => {
            if code.deny_wrap {
                build.lower(&mnc_dialect::new_context(), Stage::Checked)?;
            }
            let options = mnc_oracle::Options { overflow, reuse_buffers: !code.no_buffer_reuse };
            mnc_host::execute(plan, &Interpreter { flows, options }, &inputs, *threads)
        }
    };
    let subject = if target == Target::Hw { "the simulated circuit" } else { "native code" };
    let verifier = Verifier { program: &program, overflow, subject };
    let outcome = if *verify { verifier.check(&inputs, outcome) } else { outcome };
    if *verify && matches!(outcome, Err(Failure::Refused(_))) {
        crate::print_aside(&format!(
            "verify: {subject} and the interpreter both refuse this run\n"
        ));
    }
    let results = outcome?;
    mnc_host::report(plan, &inputs, &results, outputs, &mut io::stdout().lock())?;
    match (verify, outputs.json) {
        (true, false) => crate::print(verifier.verdict(""))?,
        (true, true) => crate::print_aside(&verifier.verdict("")),
        (false, _) => {}
    }
    Ok(())
}
