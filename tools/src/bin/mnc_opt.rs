//! Runs named passes on MLIR text, in the order given, and prints the result.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use melior::Context;
use melior::ir::Module;
use mnc_dialect::{capture_errors, ffi};
use mnc_graph::Failure;
use mnc_lowering::{Budget, Options, PASSES};

/// MLIR's parser calls itself for each open bracket, and has no limit of its own.
const MOST_NESTING: usize = 512;

#[derive(Parser)]
#[command(name = "mnc-opt", version, about = "Runs mnc's passes on MLIR text, in the order given")]
struct Arguments {
    /// The module to read (-: standard input)
    #[arg(default_value = "-")]
    file: String,
    /// Lower to plain scalar loops, as `mnc build -O0` does
    #[arg(long)]
    scalar: bool,
    /// Lower for this CPU alone
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// The values that --check-budget allows in a flow
    #[arg(long, value_name = "N", default_value_t = Budget::NATIVE.values)]
    max_values: usize,
    /// The parameters, and the returns, that --check-budget allows
    #[arg(long, value_name = "N", default_value_t = Budget::NATIVE.parameters)]
    max_tensors: usize,
}

fn main() -> ExitCode {
    mnc_native::run_process(run).into()
}

fn run() -> Result<(), Failure> {
    let flags = PASSES.iter().map(|pass| {
        let flag = Arg::new(pass.name).long(pass.name).help(pass.summary).help_heading("Passes");
        // With a value, each use of the flag has an index of its own.
        flag.action(ArgAction::Append).num_args(0).default_missing_value("")
    });
    let matches = Arguments::command().args(flags).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let uses = PASSES.iter().flat_map(|pass| {
        matches.indices_of(pass.name).into_iter().flatten().map(move |index| (index, pass))
    });
    let mut passes = Vec::from_iter(uses);
    passes.sort_by_key(|&(index, _)| index);

    let Arguments { max_values, max_tensors, .. } = arguments;
    let budget = Budget { values: max_values, parameters: max_tensors, returns: max_tensors };
    let mut options = Options { optimise: !arguments.scalar, budget, ..Options::default() };
    if let Some(cpu) = &arguments.cpu {
        options.target = mnc_codegen::target_for_cpu(cpu)?;
    }

    let context = mnc_dialect::new_context();
    let mut module = parse(&context, &arguments.file)?;
    let passes = Vec::from_iter(passes.into_iter().map(|(_, pass)| pass));
    mnc_lowering::run(&context, &mut module, &options, &passes)?;
    mnc::print(module.as_operation().to_string())
}

fn parse<'c>(context: &'c Context, path: &str) -> Result<Module<'c>, Failure> {
    let unreadable = |error| Failure::Usage(format!("cannot read {path}: {error}"));
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    let text = text.map_err(unreadable)?;
    let name = if Path::new(path).is_file() { path } else { "<stdin>" };
    if let Some(line) = line_past_nesting(&text) {
        let limit = format!("more than {MOST_NESTING} brackets are open, which is the limit");
        return Err(Failure::Refused(format!("{name}:{line}: {limit}")));
    }
    // MLIR names its locations only after a file, and a pipe cannot be read again.
    let folder = tempfile::tempdir().map_err(unreadable)?;
    if name != path {
        env::set_current_dir(&folder).and_then(|()| fs::write(name, text)).map_err(unreadable)?;
    }
    capture_errors(context, || ffi::parse_file(context, name)).map_err(Failure::Refused)
}

fn line_past_nesting(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let position = text.lines().position(|line| {
        let (mut is_quoted, mut last) = (false, ' ');
        for letter in line.chars() {
            match (last, letter) {
                ('\\', _) | ('-', '>') => {}
                (_, '"') => is_quoted = !is_quoted,
                _ if is_quoted => {}
                ('/', '/') => break,
                (_, '(' | '[' | '{' | '<') if depth == MOST_NESTING => return true,
                (_, '(' | '[' | '{' | '<') => depth += 1,
                (_, ')' | ']' | '}' | '>') => depth = depth.saturating_sub(1),
                _ => {}
            }
            last = if last == '\\' { ' ' } else { letter };
        }
        false
    });
    position.map(|position| position + 1)
}
