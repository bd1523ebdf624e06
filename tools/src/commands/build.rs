//! `mnc build`.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use mnc_codegen::{Artifact, Build};
use mnc_graph::{Failure, Flow, Input, Program, Source, Tensor};
use mnc_host::{Executor, InputFlags, Inputs, Results};
use mnc_lowering::Stage;
use mnc_native::Embedded;
use tempfile::TempDir;

use crate::cli::{CodeFlags, ProgramFlags, overflow_note};
use crate::verify::{self, Verifier, counted};
use crate::{Loaded, hints, samples, source};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write (default: named after the source; standard output for text)
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// What to make
    #[arg(long, value_name = "KIND", default_value = "exe")]
    emit: Emit,
    /// Compare the artifact with the interpreter, on the inputs and on samples of known shapes
    #[arg(long)]
    verify: bool,
    /// Start the C functions' names with this, so that several programs link together
    #[arg(long, value_name = "P", default_value = "mnc", value_parser = parse_prefix)]
    prefix: String,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    program: ProgramFlags,
    #[command(flatten)]
    code: CodeFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// An executable that needs only the C library
    Exe,
    /// A shared library, and a C header beside it
    Lib,
    /// An object file that holds its runtime, and a C header beside it
    Obj,
    /// The maned dialect, after the passes that all targets share
    Mlir,
    /// LLVM IR
    Llvm,
    /// Assembly
    Asm,
    /// The graph, for Graphviz
    Dot,
}

impl Emit {
    /// Text has none, since it goes to standard output unless a path is given.
    fn extension(self) -> Option<&'static str> {
        match self {
            Emit::Exe => Some(""),
            Emit::Lib => Some("so"),
            Emit::Obj => Some("o"),
            Emit::Mlir | Emit::Llvm | Emit::Asm | Emit::Dot => None,
        }
    }

    fn has_header(self) -> bool {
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
            "--verify runs the artifact, so it needs --emit exe, lib or obj".into(),
        ));
    }
    let (overflow, mut options) = (arguments.program.overflow()?, arguments.code.options(None)?);
    options.prefix.clone_from(&arguments.prefix);
    let destination = destination(arguments)?;
    let mut program = source::program(&arguments.program, true)?;
    let inputs = settle_inputs(arguments, &mut program)?;

    // A library's caller passes every input, so it has no use for their defaults.
    let flows: Vec<Flow> = program
        .flows
        .iter()
        .filter(|flow| !(emit.has_header() && flow.is_internal))
        .cloned()
        .collect();
    let build = Build { flows: &flows, overflow, options: &options };
    let context = mnc_dialect::new_context();
    let bytes = match emit {
        Emit::Exe => {
            let notes = Vec::from_iter(overflow_note(overflow, program.plan.scale));
            build.compile(Artifact::Executable(&Embedded { plan: program.plan.clone(), notes }))?
        }
        Emit::Lib => build.compile(Artifact::Library)?,
        Emit::Obj => build.compile(Artifact::Object)?,
        Emit::Llvm => build.compile(Artifact::LlvmIr)?,
        Emit::Asm => build.compile(Artifact::Assembly)?,
        Emit::Mlir => build.lower(&context, Stage::Neutral)?.as_operation().to_string().into(),
        Emit::Dot => super::dot::draw(&context, &build.lower(&context, Stage::Fused)?).into(),
    };
    // An artifact that fails its check must not replace a good one.
    let verdict = verify.then(|| check(emit, &bytes, &program, &build, &inputs)).transpose()?;
    let Some(path) = destination else { return crate::print(bytes) };
    if emit.has_header() {
        write(
            &path.with_extension("h"),
            mnc_codegen::header(&flows, &options.prefix).as_bytes(),
            false,
        )?;
    }
    write(&path, &bytes, emit == Emit::Exe)?;
    verdict.map_or(Ok(()), crate::print)
}

/// `None` is standard output.
fn destination(
    Arguments { output, emit, program, .. }: &Arguments,
) -> Result<Option<PathBuf>, Failure> {
    let named_after_source =
        || Some(Path::new(program.file.file_name()?).with_extension(emit.extension()?));
    let Some(path) = output.clone().or_else(named_after_source) else { return Ok(None) };
    let identity = |path: &Path| path.metadata().ok().map(|facts| (facts.dev(), facts.ino()));
    let complaint = match path.to_str() {
        Some("-") if emit.extension().is_none() => return Ok(None),
        Some("-") => "only text can go to standard output",
        _ if identity(&path).is_some_and(|found| Some(found) == identity(&program.file)) => {
            "that is the source"
        }
        _ if emit.has_header() && path == path.with_extension("h") => "the header goes there",
        _ if path.is_dir() => "that is a folder",
        _ => return Ok(Some(path)),
    };
    Err(Failure::Usage(format!(
        "cannot write to {}: {complaint}; give another path with -o",
        path.display()
    )))
}

/// Freezes what is to be frozen, and gives the inputs to verify on.
fn settle_inputs(arguments: &Arguments, program: &mut Program) -> Result<Inputs, Failure> {
    let hints = &arguments.program.hints;
    let mut plan = program.plan.clone();
    // A file that is not there yet is no fault of the build's, unless it is to be frozen.
    let is_absent = |input: &&mut Input| {
        !hints.freezes(input)
            && matches!(&input.default, Some(Source::File(path)) if !Path::new(path).exists())
    };
    plan.inputs.iter_mut().filter(is_absent).for_each(|input| input.default = None);
    let is_wanted = |input: &Input| hints.freezes(input) || (arguments.verify && input.is_needed);
    let mut inputs = mnc_host::gather(&plan, &arguments.inputs, is_wanted)?;
    inputs.notes.iter().for_each(|note| crate::print_aside(&format!("note: {note}\n")));
    for input in plan.inputs.iter().filter(|input| !is_wanted(input)) {
        let name = &input.name;
        if arguments.inputs.assignments.iter().any(|text| text.starts_with(&format!("{name}="))) {
            crate::print_aside(&format!(
                "warning: --in {name} has no effect without --freeze {name} or --verify\n"
            ));
        }
    }
    hints.freeze(program, &mut inputs, hints::construct_natively)?;
    match samples::lacking(&program.plan, &inputs)[..] {
        ref names @ [first, ..] if arguments.verify => Err(Failure::Usage(format!(
            "--verify has nothing to run on: give '{}' a value (--in {first}=@FILE) or a shape (--shape {first}=4x8)",
            names.join("', '"),
        ))),
        _ => Ok(inputs),
    }
}

/// Runs the artifact as its users will, and gives the verdict to print.
fn check(
    emit: Emit,
    bytes: &[u8],
    program: &Program,
    build: &Build,
    inputs: &Inputs,
) -> Result<String, Failure> {
    let verifier = |subject| Verifier { program, overflow: build.overflow, subject };
    if emit == Emit::Exe {
        let folder = TempDir::with_prefix("mnc-")
            .map_err(|error| Failure::Usage(format!("no temporary folder: {error}")))?;
        let path = folder.path().join("program");
        write(&path, bytes, true)?;
        return compare(&verifier("the executable"), inputs, |case| {
            verify::run_executable(&path, case)
        });
    }
    let (subject, loaded) = match emit {
        Emit::Obj => ("the object", Loaded::new(&mnc_codegen::library_from_object(bytes)?)?),
        _ => ("the library", Loaded::new(bytes)?),
    };
    let executor =
        WithDefaults { program, library: &loaded.executor(program, &build.options.prefix)? };
    compare(&verifier(subject), inputs, |case| mnc_host::execute(&program.plan, &executor, case, 0))
}

/// Supplies the inputs that a library's caller would.
struct WithDefaults<'a> {
    program: &'a Program,
    library: &'a dyn Executor,
}

impl Executor for WithDefaults<'_> {
    fn run(
        &self,
        step: usize,
        arguments: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure> {
        if self.program.flows[step].is_internal {
            return mnc_oracle::evaluate(
                &self.program.flows[step],
                arguments,
                mnc_oracle::Options::default(),
            );
        }
        self.library.run(step, arguments, threads)
    }
}

fn compare(
    verifier: &Verifier,
    given: &Inputs,
    run: impl Fn(&Inputs) -> Result<Results, Failure>,
) -> Result<String, Failure> {
    let (mut answered, mut refusals) = (0, Vec::new());
    for case in samples::cases(&verifier.program.plan, given) {
        match verifier.check(&case, run(&case)) {
            Ok(_) => answered += 1,
            Err(Failure::Refused(reason)) => refusals.push((case.values == given.values, reason)),
            Err(failure) => return Err(failure),
        }
    }
    match refusals.first() {
        // Refusing what the user gave is news even if the samples pass.
        Some((true, reason)) => Err(Failure::Refused(reason.clone())),
        Some((_, reason)) if answered == 0 => Err(Failure::Usage(format!(
            "--verify got no answer from any sample; give inputs, or narrow them with --range. The first refusal: {reason}"
        ))),
        Some(_) => Ok(verifier.verdict(&format!(
            " in {}, and both refuse {} more",
            counted(answered, "run"),
            refusals.len()
        ))),
        None => Ok(verifier.verdict(&format!(" in {}", counted(answered, "run")))),
    }
}

fn write(path: &Path, bytes: &[u8], is_executable: bool) -> Result<(), Failure> {
    let attempt = || -> io::Result<()> {
        mnc_host::write_atomically(path, |file| file.write_all(bytes))?;
        let facts = fs::metadata(path)?;
        if is_executable && facts.is_file() {
            // Whoever may read it may run it.
            fs::set_permissions(
                path,
                Permissions::from_mode(facts.mode() | (facts.mode() & 0o444) >> 2),
            )?;
        }
        Ok(())
    };
    attempt().map_err(|error| Failure::Refused(format!("cannot write {}: {error}", path.display())))
}
