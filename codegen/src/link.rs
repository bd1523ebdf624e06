//! Links generated code to a runtime with the system's tools.

use std::process::Command;
use std::{env, fs, io, path};

use mnc_graph::Failure;
use mnc_host::Part;
use tempfile::TempDir;

static LIBRARY_RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.o"));
/// By [`Part::tier`].
static EXECUTABLE_RUNTIMES: [&[u8]; Part::TIERS] = [
    include_bytes!(concat!(env!("OUT_DIR"), "/executable0.o")),
    include_bytes!(concat!(env!("OUT_DIR"), "/executable1.o")),
    include_bytes!(concat!(env!("OUT_DIR"), "/executable2.o")),
];

/// Every linked file is small, and needs no shared library beyond the C library.
const LEAN: [&str; 5] =
    ["-s", "-static-libgcc", "-pthread", "-Wl,--gc-sections", "-Wl,--as-needed"];

pub fn executable(object: &[u8], parts: &[Part]) -> Result<Vec<u8>, Failure> {
    let tier = parts.iter().map(|part| part.tier()).max().unwrap_or(0);
    let bench = Bench::with(&[("flows.o", object), ("runtime.o", EXECUTABLE_RUNTIMES[tier])])?;
    let mut command = c_compiler();
    command.args(["flows.o", "runtime.o", "-o", "output", "-ldl", "-lm"]).args(LEAN);
    // A fixed address saves 37 KB of relocations. The later tiers hold the network code and the
    // complex formats, so they keep a random one.
    bench.run(command.args((tier == 0).then_some("-no-pie")))?;
    bench.output()
}

pub fn library(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let script = format!("{{ global: {}; local: *; }};", exports.join("; "));
    let bench = Bench::with(&[
        ("flows.o", object),
        ("runtime.o", LIBRARY_RUNTIME),
        ("exports", script.as_bytes()),
    ])?;
    bench.run(shared().args(["runtime.o", "-Wl,--version-script=exports"]))?;
    bench.output()
}

/// Links a finished object as a user would, so that it can be loaded and checked.
pub fn library_from_object(object: &[u8]) -> Result<Vec<u8>, Failure> {
    let bench = Bench::with(&[("flows.o", object)])?;
    bench.run(&mut shared())?;
    bench.output()
}

/// The runtime goes in with its symbols made local, so that objects of several programs, even
/// from different releases, link together with no further library.
pub fn object(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let list = exports.join("\n");
    let bench = Bench::with(&[
        ("flows.o", object),
        ("runtime.o", LIBRARY_RUNTIME),
        ("exports", list.as_bytes()),
    ])?;
    let roots = exports.iter().map(|name| format!("-Wl,--undefined={name}"));
    let merge = ["-r", "-nostdlib", "-Wl,--gc-sections", "flows.o", "runtime.o", "-o", "output"];
    bench.run(c_compiler().args(merge).args(roots))?;
    bench.run(tool("OBJCOPY", "objcopy").args([
        "--keep-global-symbols=exports",
        "--strip-unneeded",
        "output",
    ]))?;
    bench.output()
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
struct Bench(TempDir);

fn no_room(error: io::Error) -> Failure {
    Failure::Usage(format!(
        "cannot use the temporary folder {}: {error}; set TMPDIR",
        env::temp_dir().display()
    ))
}

impl Bench {
    fn with(files: &[(&str, &[u8])]) -> Result<Self, Failure> {
        let folder = TempDir::with_prefix("mnc-").map_err(no_room)?;
        files
            .iter()
            .try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))
            .map_err(no_room)?;
        Ok(Bench(folder))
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
