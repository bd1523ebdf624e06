//! `mnc run`.

use std::io::{self, Write};

use clap::builder::ArgPredicate;
use clap::{Arg, ValueEnum};
use mnc_codegen::{Artifact, Build, Cache};
use mnc_graph::{Failure, Program, Step};
use mnc_host::{InputFlags, OutputFlags};
use mnc_lowering::Stage;
use mnc_oracle::Interpreter;

use super::build;
use crate::bark::routing::{self, DeviceFlags};
use crate::bundle::{self, BundleFlags};
use crate::cross::{self, Emulated};
use crate::flags::{CodeFlags, ProgramFlags, overflow_note};
use crate::hardware::{self, HardwareFlags};
use crate::verify::Verifier;
use crate::{Loaded, hints, source};

const EXAMPLES: &str = "\
Examples:
  mnc run model.mnd --in x=2x2:1,2,3,4
  mnc run model.mnd --in x=@batch.csv --out y=scores.csv --verify
  mnc run model.mnd --inputs request.json --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("file", spare_when_verifying_a_bundle))]
pub struct Arguments {
    /// What runs the flows
    #[arg(long, default_value = "native")]
    target: Target,
    /// Run a freestanding object for this machine, under its emulator
    #[arg(long, conflicts_with_all = ["target", "bundle"])]
    triple: Option<String>,
    /// Run the interpreter too, and compare every output exactly
    #[arg(long)]
    verify: bool,
    /// Use at most this many threads (0: every core); never changes a result
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    #[command(flatten)]
    timing: mnc_native::TimeFlag,
    #[command(flatten)]
    pub inputs: InputFlags,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    pub program: ProgramFlags,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    devices: DeviceFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
    #[command(flatten)]
    bundle: BundleFlags,
}

fn spare_when_verifying_a_bundle(file: Arg) -> Arg {
    file.default_value_if("bundle_verify", ArgPredicate::IsPresent, "unread")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Target {
    /// Compiled code, kept in a cache
    Native,
    /// The reference interpreter
    Interp,
    /// Binary IR, sent through the wire encoding to the local VM
    Bark,
    /// The generated circuit, simulated
    Hw,
}

impl Target {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

pub fn run(mut arguments: Arguments, shows_warnings: bool) -> Result<(), Failure> {
    if let Some(folder) = &arguments.bundle.bundle_verify {
        return bundle::verify_extracted(folder);
    }
    let Some(output) = arguments.bundle.bundle.take() else {
        return execute(&arguments, shows_warnings, &mut io::stdout().lock());
    };
    let Arguments { verify, inputs, program, code, .. } = arguments;
    build::run(&build::Arguments::of_bundle(output, verify, inputs, program, code))
}

/// Writes the results to `out`.
pub fn execute(
    arguments: &Arguments,
    shows_warnings: bool,
    out: &mut dyn Write,
) -> Result<(), Failure> {
    let Arguments { target, verify, threads, outputs, code, devices, .. } = arguments;
    let triple = arguments.triple.as_deref();
    let self_contained = match target {
        _ if triple.is_some() => Some("--triple"),
        Target::Interp => Some("--target interp"),
        Target::Hw => Some("--target hw"),
        Target::Native | Target::Bark => None,
    };
    if let Some(target) = self_contained.filter(|_| devices.redirect()) {
        return Err(Failure::Usage(format!("{target} takes neither --device nor --require-vm")));
    }
    if arguments.timing.time && (*target != Target::Native || triple.is_some()) {
        return Err(Failure::Usage(
            "--time measures native code, and takes no other target".into(),
        ));
    }
    // The interpreter against itself could not fail, so it is compared with native code.
    let target = if *verify && *target == Target::Interp { Target::Native } else { *target };
    let options = triple.map_or_else(|| code.options(None), |it| code.freestanding(it))?;
    let hints = &arguments.program.hints;
    let mut program = source::program(&arguments.program, shows_warnings)?;
    let overflow = program.plan.overflow;
    outputs.check(&program.plan)?;
    mnc_bark_client::models::install(&devices.routing, outputs.json);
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
    inputs.notes.extend(overflow_note(overflow));
    match self_contained {
        Some(target) => routing::ignore_devices(&mut program, target),
        None => devices.place(&mut program, target == Target::Bark)?,
    }

    if triple.is_some() {
        cross::settle_shapes(&mut program, &mut inputs, &arguments.inputs, &options)?;
    }

    let Program { plan, flows } = &program;
    let build = Build { flows, overflow, options: &options };
    let mut subject = "native code".to_owned();
    let outcome = match target {
        _ if let Some(machine) = &options.target.machine => {
            subject = format!("the {} object", machine.triple);
            let emulated = Emulated::new(&build.compile(Artifact::Object)?, &build, machine)?;
            mnc_host::execute(plan, &emulated.executor(&program), &inputs, 1)
        }
        Target::Native | Target::Bark => {
            let is_local = |step: &Step| step.device.is_none();
            let loaded = plan
                .steps
                .iter()
                .any(is_local)
                .then(|| Loaded::new(&Cache::for_user().library(&build)?))
                .transpose()?;
            let native = loaded
                .as_ref()
                .map(|loaded| loaded.executor(&program, &options.prefix))
                .transpose()?;
            let run = routing::Run {
                flags: devices,
                program: &program,
                build: &build,
                inputs: &inputs,
                threads: *threads,
                is_json: outputs.json,
            };
            arguments.timing.around(|| run.execute(&native, &mut subject))
        }
        Target::Hw => {
            subject = "the simulated circuit".into();
            hardware::run(&arguments.hardware, &program, &build, &inputs, *verify)
        }
        Target::Interp => {
            if code.deny_wrap {
                build.lower(&mnc_dialect::new_context(), Stage::Checked)?;
            }
            let options = mnc_oracle::Options { overflow, reuse_buffers: !code.no_buffer_reuse };
            mnc_host::execute(plan, &Interpreter { flows, options }, &inputs, *threads)
        }
    };
    let verifier = Verifier { program: &program, overflow, subject: &subject };
    let outcome = if *verify { verifier.check(&inputs, outcome) } else { outcome };
    if *verify && matches!(outcome, Err(Failure::Refused(_))) {
        crate::print_aside(&format!(
            "verify: {subject} and the interpreter both refuse this run\n"
        ));
    }
    let results = outcome?;
    mnc_host::report(plan, &inputs, &results, outputs, out)?;
    match (verify, outputs.json) {
        (true, false) => crate::print(verifier.verdict(""))?,
        (true, true) => crate::print_aside(&verifier.verdict("")),
        (false, _) => {}
    }
    Ok(())
}
