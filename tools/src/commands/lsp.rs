//! `mnc lsp`.

use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use mnc_codegen::Cache;
use mnc_graph::Failure;
use mnc_language::Files;
use mnc_lsp::{Host, Probe};

use crate::facts;
use crate::source::Disk;

/// An editor waits no longer than this for a value's facts.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// Speak on standard input and output, which is the only way
    #[arg(long)]
    stdio: bool,
    /// Answer one question of a server about a value
    #[arg(long, hide = true)]
    probe: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.probe {
        return answer_probe();
    }
    match mnc_lsp::serve(BufReader::new(io::stdin()), io::stdout().lock(), &Compiler) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::Refused("the editor left without a shutdown".into())),
        Err(error) => Err(Failure::Refused(format!("cannot speak to the editor: {error}"))),
    }
}

struct Compiler;

impl Host for Compiler {
    fn disk(&self) -> &dyn Files {
        &Disk
    }

    fn standard_file(&self, name: &str, text: &str) -> Option<PathBuf> {
        let path = Cache::for_user().made_folder()?.join(name);
        if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            fs::create_dir_all(path.parent()?).ok()?;
            mnc_host::write_atomically(&path, |file| file.write_all(text.as_bytes())).ok()?;
        }
        std::path::absolute(path).ok()
    }

    /// It reads constants and runs MLIR, so it has a process of its own that may stall or run out
    /// of memory.
    fn probe(&self, probe: &Probe) -> Option<String> {
        let mut command = Command::new(env::current_exe().ok()?);
        command.args(["lsp", "--probe"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (question, mut child) = (serde_json::to_vec(probe).ok()?, command.spawn().ok()?);
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&question));
        let output = child.wait_with_output().ok().filter(|it| it.status.success())?;
        String::from_utf8(output.stdout).ok().filter(|answer| !answer.is_empty())
    }
}

fn answer_probe() -> Result<(), Failure> {
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        process::exit(1)
    });
    let probe: Probe = serde_json::from_reader(io::stdin().lock())
        .map_err(|error| Failure::Usage(error.to_string()))?;
    let script = probe.buffers.check(&probe.program, &Disk, Some(probe.probe)).script;
    crate::print(script.compile(None).and_then(facts::of_probed).unwrap_or_else(|failure| {
        let cause = failure.to_string();
        format!("No shape or range is known: {}", cause.lines().next().unwrap_or_default())
    }))
}
