//! Links generated code to a runtime with the system's tools.

use std::process::Command;
use std::{env, fs, io, path};

use mnc_graph::Failure;
use tempfile::TempDir;

/// The services that generated code calls, which are all that a library needs.
static CORE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/core.o"));
/// The same services, with an executable's `main` and every optional feature.
static RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// Every linked file is small, and needs no shared library beyond the C library.
const LEAN: [&str; 5] =
    ["-s", "-static-libgcc", "-pthread", "-Wl,--gc-sections", "-Wl,--as-needed"];

pub fn executable(object: &[u8]) -> Result<Vec<u8>, Failure> {
    let scratch = Scratch::with(&[("flows.o", object), ("runtime.o", RUNTIME)])?;
    let files = ["flows.o", "runtime.o", "-o", "output", "-ldl", "-lm"];
    scratch.run(c_compiler().arg("-pie").args(files).args(LEAN))?;
    scratch.output()
}

pub fn library(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let script = format!("{{ global: {}; local: *; }};", exports.join("; "));
    let scratch =
        Scratch::with(&[("flows.o", object), ("runtime.o", CORE), ("exports", script.as_bytes())])?;
    scratch.run(shared().args(["runtime.o", "-Wl,--version-script=exports"]))?;
    scratch.output()
}

/// Links a finished object as a user would, so that it can be loaded and checked.
pub fn library_from_object(object: &[u8]) -> Result<Vec<u8>, Failure> {
    let scratch = Scratch::with(&[("flows.o", object)])?;
    scratch.run(&mut shared())?;
    scratch.output()
}

/// The runtime goes in with its symbols made local, so that objects of several programs, even
/// from different releases, link together with no further library.
pub fn object(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let list = exports.join("\n");
    let scratch =
        Scratch::with(&[("flows.o", object), ("runtime.o", CORE), ("exports", list.as_bytes())])?;
    let roots = exports.iter().map(|name| format!("-Wl,--undefined={name}"));
    let merge = ["-r", "-nostdlib", "-Wl,--gc-sections", "flows.o", "runtime.o", "-o", "output"];
    scratch.run(c_compiler().args(merge).args(roots))?;
    scratch.run(tool("OBJCOPY", "objcopy").args([
        "--keep-global-symbols=exports",
        "--strip-unneeded",
        "output",
    ]))?;
    scratch.output()
}

fn shared() -> Command {
    let mut command = c_compiler();
    command.args(["-shared", "-Wl,--no-undefined", "flows.o", "-o", "output"]).args(LEAN);
    command
}

fn c_compiler() -> Command {
    tool("CC", "cc")
}

/// As in make, the variable may hold arguments after the program.
fn tool(variable: &str, default: &str) -> Command {
    let setting = env::var(variable).unwrap_or_default();
    let mut words = setting.split_whitespace();
    let program = words.next().unwrap_or(default);
    // The tool runs in another folder, where a relative path would lead nowhere.
    let absolute = program.contains('/').then(|| path::absolute(program).ok()).flatten();
    let mut command = Command::new(absolute.unwrap_or_else(|| program.into()));
    command.args(words);
    command
}

/// A temporary folder in which the tools run on fixed names, so that builds are reproducible.
struct Scratch(TempDir);

fn no_room(error: io::Error) -> Failure {
    Failure::Usage(format!(
        "cannot use the temporary folder {}: {error}; set TMPDIR",
        env::temp_dir().display()
    ))
}

impl Scratch {
    fn with(files: &[(&str, &[u8])]) -> Result<Self, Failure> {
        let folder = TempDir::with_prefix("mnc-").map_err(no_room)?;
        files
            .iter()
            .try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))
            .map_err(no_room)?;
        Ok(Scratch(folder))
    }

    fn run(&self, command: &mut Command) -> Result<(), Failure> {
        let name = command.get_program().display().to_string();
        let complaint = match command.current_dir(self.0.path()).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                format!("{name} failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end())
            }
            Err(error) => format!("cannot run {name}: {error}"),
        };
        Err(Failure::Usage(format!(
            "{complaint}\nmnc links with the system's C toolchain; on Debian, run `apt-get install gcc libc6-dev`"
        )))
    }

    fn output(self) -> Result<Vec<u8>, Failure> {
        fs::read(self.0.path().join("output")).map_err(no_room)
    }
}
