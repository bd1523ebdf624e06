//! `mnc build`.

mod check;
mod destination;
mod dot;
mod inputs;

use std::path::PathBuf;

use clap::builder::ArgPredicate;
use clap::{Args, Command, FromArgMatches, ValueEnum};
use mnc_bark_wire::Abi;
use mnc_codegen::{Artifact, Build, Linkage};
use mnc_graph::{Failure, Flow, Program};
use mnc_host::InputFlags;
use mnc_lowering::Stage;
use mnc_native::Embedded;

use self::check::check;
use self::destination::{Destination, write};
use crate::bark::artifact::Emission;
use crate::bark::{abi_parser, routing};
use crate::flags::{CodeFlags, ProgramFlags, overflow_note};
use crate::hardware::{self, HardwareFlags};
use crate::{bundle, cross, source};

const EXAMPLES: &str = "\
Examples:
  mnc build model.mnd -o model --verify --shape x=4x64
  mnc build model.mnd --serve --link static
  mnc build model.mnd --emit lib --shape 'x=?x64' --range x=0..16 --freeze w
  mnc build model.mnd --emit hw -o circuit --shape x=1x64 --freeze w
  mnc build model.mnd --emit bark";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Where to write (default: named after the source; standard output for text)
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// What to make
    #[arg(long, value_name = "KIND", default_value = "exe")]
    #[arg(default_value_if("triple", ArgPredicate::IsPresent, "obj"))]
    emit: Emit,
    /// Make a freestanding object for aarch64, riscv64, wasm32, or a Cortex-M such as thumbv7em-none-eabi
    #[arg(long)]
    triple: Option<String>,
    /// Compare the artifact with the interpreter, on the inputs and on samples of known shapes
    #[arg(long)]
    verify: bool,
    /// Start the C functions' names with this, so that several programs link together
    #[arg(long, value_name = "P", default_value = "mnc", value_parser = parse_prefix)]
    prefix: String,
    /// Put the files that the program reads into the executable
    #[arg(long)]
    bundle: bool,
    /// Make the executable an HTTP server, with the flags of `mnc serve`
    #[arg(long)]
    serve: bool,
    /// How an executable gets the C library
    #[arg(long, value_name = "HOW", default_value = "dynamic")]
    link: Link,
    /// The encoding of --emit bark and mnpk: Maned's ABI v1, or mnc's own wide one
    #[arg(long, default_value = "1", value_parser = abi_parser())]
    abi: Abi,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    program: ProgramFlags,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    hardware: HardwareFlags,
}

impl Arguments {
    /// What `mnc run --bundle` stands for. The flags that it lacks have their defaults.
    pub fn of_bundle(
        output: PathBuf,
        verify: bool,
        inputs: InputFlags,
        program: ProgramFlags,
        code: CodeFlags,
    ) -> Self {
        let bare = Self::augment_args(Command::new("build")).get_matches_from(["build", "FILE"]);
        let defaults = Self::from_arg_matches(&bare).unwrap_or_else(|error| error.exit());
        Arguments { output: Some(output), bundle: true, verify, inputs, program, code, ..defaults }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Emit {
    /// An executable that needs only the C library
    Exe,
    /// A shared library, and a C header beside it
    Lib,
    /// An object file that holds its runtime, and a C header beside it
    Obj,
    /// One flow as binary IR, for workers
    Bark,
    /// A whole job: that IR and the inputs
    Mnpk,
    /// A folder with Verilog, a testbench, a Makefile and a report
    Hw,
    /// The maned dialect, after the passes that all targets share
    Mlir,
    /// LLVM IR
    Llvm,
    /// Assembly
    Asm,
    /// The graph, for Graphviz
    Dot,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Link {
    /// From the system, which needs glibc 2.28 or later
    Dynamic,
    /// Within the executable, which then runs in an empty root
    Static,
}

impl Emit {
    /// Text has none, since it goes to standard output unless a path is given.
    pub fn extension(self) -> Option<&'static str> {
        match self {
            Emit::Exe => Some(""),
            Emit::Bark => Some("bark"),
            Emit::Mnpk => Some("mnpk"),
            Emit::Hw => Some("hw"),
            Emit::Lib => Some("so"),
            Emit::Obj => Some("o"),
            Emit::Mlir | Emit::Llvm | Emit::Asm | Emit::Dot => None,
        }
    }

    pub fn has_header(self) -> bool {
        matches!(self, Emit::Lib | Emit::Obj)
    }
}

fn parse_prefix(text: &str) -> Result<String, &'static str> {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    match text {
        "mnc_rt" => Err("the runtime's own functions start so"),
        _ if is_word => Ok(text.into()),
        _ => Err("expected a C identifier"),
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { emit, verify, .. } = *arguments;
    if verify && emit.extension().is_none() {
        return Err(Failure::Usage(
            "--verify runs the artifact, so it needs --emit exe, lib, obj, bark, mnpk or hw".into(),
        ));
    }
    let linkage = if arguments.link == Link::Static { Linkage::Static } else { Linkage::Dynamic };
    if (arguments.bundle || arguments.serve || linkage == Linkage::Static) && emit != Emit::Exe {
        return Err(Failure::Usage(
            "only an executable takes --bundle, --serve or --link static".into(),
        ));
    }
    if emit != Emit::Hw && arguments.hardware.changes_the_interface() {
        return Err(Failure::Usage(
            "--hw-state, --hw-bus-bits and --hw-axi-lite need --emit hw".into(),
        ));
    }
    let triple = arguments.triple.as_deref();
    if triple.is_some() && emit != Emit::Obj && emit.extension().is_some() {
        return Err(Failure::Usage(
            "--triple makes an object for you to link, so it needs --emit obj, asm or llvm".into(),
        ));
    }
    let options = triple
        .map_or_else(|| arguments.code.options(None), |triple| arguments.code.freestanding(triple));
    let mut options = options?;
    let is_called_from_c = emit.has_header() || triple.is_some();
    options.prefix.clone_from(&arguments.prefix);
    let mut program = source::program(&arguments.program, true)?;
    let overflow = program.plan.overflow;
    let destination = Destination::of(arguments, &program.plan)?;
    if is_called_from_c || matches!(emit, Emit::Bark | Emit::Mnpk) {
        check_single_steps(&program)?;
    }
    if arguments.serve {
        mnc_serve::check(&program.plan)?;
    }
    let mut inputs = inputs::settle(arguments, &mut program)?;
    if triple.is_some() {
        let notes = cross::settle_shapes(&mut program, &mut inputs, &arguments.inputs, &options)?;
        notes.iter().for_each(|note| crate::print_aside(&format!("note: {note}\n")));
    }
    match emit {
        Emit::Exe => program.cut_at_devices(),
        Emit::Lib | Emit::Obj | Emit::Hw => routing::ignore_devices(&mut program, "this artifact"),
        _ => {}
    }

    // A library's caller passes every input, so it has no use for their defaults.
    let flows: Vec<Flow> = program
        .flows
        .iter()
        .filter(|flow| !(is_called_from_c && flow.is_internal))
        .cloned()
        .collect();
    let build = Build { flows: &flows, overflow, options: &options };
    let emission = Emission {
        program: &program,
        build: &build,
        inputs: &inputs,
        abi: arguments.abi,
        verifies: verify,
    };
    let mut verdict = None;
    let bytes = match emit {
        Emit::Exe => {
            let notes = Vec::from_iter(overflow_note(overflow));
            let mut embedded = Embedded::new(routing::embedded_plan(&program, &build)?, notes);
            embedded.served_script =
                arguments.serve.then(|| arguments.program.file.display().to_string());
            if arguments.bundle {
                bundle::pack(&mut embedded, &arguments.program.file)?;
            }
            build.compile(Artifact::Executable(&embedded, linkage))?
        }
        Emit::Hw => {
            let folder = destination.artifact.unwrap_or_default();
            return hardware::build(
                &arguments.hardware,
                &program,
                &build,
                &inputs,
                &folder,
                verify,
            );
        }
        Emit::Bark | Emit::Mnpk => {
            let bytes;
            (bytes, verdict) =
                if emit == Emit::Bark { emission.module()? } else { emission.job()? };
            bytes
        }
        Emit::Lib => build.compile(Artifact::Library(Some(&program.plan)))?,
        Emit::Obj => build.compile(Artifact::Object)?,
        Emit::Llvm => build.compile(Artifact::LlvmIr)?,
        Emit::Asm => build.compile(Artifact::Assembly)?,
        Emit::Mlir => {
            let context = mnc_dialect::new_context();
            build.lower(&context, Stage::Neutral)?.as_operation().to_string().into()
        }
        Emit::Dot => {
            let context = mnc_dialect::new_context();
            dot::draw(&context, &build.lower(&context, Stage::Fused)?, &options)?.into()
        }
    };
    // An artifact that fails its check must not replace a good one.
    if verify && verdict.is_none() {
        verdict = Some(check(emit, &bytes, &program, &build, &inputs)?);
    }
    let Some(path) = destination.artifact else { return crate::print(bytes) };
    if let Some(header) = destination.header {
        write(&header, build.header()?.as_bytes(), false)?;
    }
    write(&path, &bytes, emit == Emit::Exe)?;
    verdict.map_or(Ok(()), crate::print)
}

/// Only the host of an executable can chain the flows of a fit.
fn check_single_steps(program: &Program) -> Result<(), Failure> {
    let mut steps = program.plan.steps.iter().zip(&program.flows);
    steps.find(|(step, _)| step.is_part).map_or(Ok(()), |(_, Flow { place, .. })| {
        Err(Failure::Unsupported(format!(
            "the calc::ml:: fit on line {} is a chain of flows, which only an executable can hold; \
             train with `mnc run`, then build the flow that predicts with --flow and --freeze\n{}",
            place.line, place.excerpt
        )))
    })
}
