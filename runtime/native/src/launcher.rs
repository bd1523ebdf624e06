//! The command line of a compiled executable.

use std::io::{self, Read, Write};

use clap::{CommandFactory, FromArgMatches, Parser};
use mnc_graph::{Failure, Plan, Source};
use mnc_host::{Executor, InputFlags, Inputs, OutputFlags, Results};
use serde::{Deserialize, Serialize};

use crate::routing::{self, RoutingFlags};

/// Names the table of an executable's plan and functions, which the compiler adds to its object.
pub const PROGRAM_SYMBOL: &str = "mnc_program";
/// Makes an executable read [`Inputs`] on stdin and write [`Exchanged`] on stdout. That lets
/// `--verify` see every return exactly. It is private to the mnc that built the executable.
pub const EXCHANGE_FLAG: &str = "--exchange-with-mnc";

/// The results, or the message of the refusal.
pub type Exchanged = Result<Results, String>;

#[derive(Serialize, Deserialize)]
pub struct Embedded {
    pub plan: Plan,
    /// Printed by every run.
    pub notes: Vec<String>,
}

impl Embedded {
    pub fn new(plan: Plan, notes: Vec<String>) -> Self {
        Embedded { plan, notes }
    }
}

#[derive(Parser)]
#[command(version = concat!("built by mnc ", env!("CARGO_PKG_VERSION")), name = "Maned program")]
#[command(about = "A Maned program, compiled by mnc")]
struct Flags {
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    outputs: OutputFlags,
    #[command(flatten)]
    routing: RoutingFlags,
    /// Use at most this many threads (0: every core); never changes a result
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    #[arg(long = &EXCHANGE_FLAG[2..], hide = true)]
    exchange: bool,
}

pub fn launch(Embedded { plan, notes }: &Embedded, executor: &dyn Executor) -> Result<(), Failure> {
    let matches = Flags::command().after_help(contents(plan)).get_matches();
    let flags = Flags::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if flags.exchange {
        return exchange(plan, executor, flags.threads)
            .map_err(|error| Failure::Usage(format!("{EXCHANGE_FLAG}: {error}")));
    }
    flags.outputs.check(plan)?;
    let mut inputs = mnc_host::load(plan, &flags.inputs)?;
    inputs.notes.extend_from_slice(notes);
    let results = routing::execute(plan, executor, &inputs, flags.threads, &flags.routing)?;
    mnc_host::report(plan, &inputs, &results, &flags.outputs, &mut io::stdout().lock())
}

fn exchange(plan: &Plan, executor: &dyn Executor, threads: usize) -> io::Result<()> {
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let inputs: Inputs = postcard::from_bytes(&request).map_err(io::Error::other)?;
    let reply: Exchanged =
        mnc_host::execute(plan, executor, &inputs, threads).map_err(|failure| failure.to_string());
    let mut stdout = io::stdout();
    stdout.write_all(&postcard::to_stdvec(&reply).map_err(io::Error::other)?)?;
    stdout.flush()
}

/// What `--help` says of this particular program.
fn contents(plan: &Plan) -> String {
    let mut text = String::from("Inputs:");
    for input in plan.inputs.iter().filter(|input| input.is_needed && !input.is_frozen) {
        text += &match &input.default {
            None => format!("\n  {} (required)", input.name),
            Some(Source::File(path)) => format!("\n  {} (default: {path})", input.name),
            Some(_) => format!("\n  {} (has a default)", input.name),
        };
    }
    text += if plan.outputs.is_empty() { "" } else { "\n\nOutputs:" };
    plan.outputs
        .iter()
        .fold(text, |text, output| text + &format!("\n  {} -> {}", output.name, output.path))
}
