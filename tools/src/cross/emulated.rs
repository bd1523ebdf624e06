//! Links a freestanding object to `harness.c`, and runs its flows under QEMU or Node.

use std::env;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use mnc_codegen::{Build, Scratch};
use mnc_graph::{Failure, Program, Tensor};
use mnc_host::Executor;
use mnc_lowering::native::{Port, Signature};
use mnc_lowering::{Architecture, Machine};
use mnc_ops::shape::{self, Shown};

const ELEMENT: usize = size_of::<i32>();
/// The bytes around each buffer, which no flow may touch.
const GUARD: usize = 64;
/// Fills the guards, the arena and the outputs, so that code which counts on zeros fails.
const FILLER: u8 = 0xA5;

pub struct Emulated {
    names: Vec<String>,
    signatures: Vec<Signature>,
    emulator: Mutex<Child>,
    _folder: Scratch,
}

impl Emulated {
    /// `object` was compiled from `build`, for `machine`.
    pub fn new(object: &[u8], build: &Build, machine: &Machine) -> Result<Self, Failure> {
        let signatures = build.signatures()?;
        let layouts = Vec::from_iter(signatures.iter().map(Layout::of));
        let most = |size: fn(&Layout) -> usize| layouts.iter().map(size).max().unwrap_or(1);
        let table = format!(
            "#define FLOWS {}\n#define MEMORY_BYTES {}\n#define MOST_BUFFERS {}\n",
            build.exports().join(", "),
            most(|layout| layout.bytes),
            most(|layout| layout.buffers().count()),
        );
        let header = build.header()?;
        let files: [(&str, &[u8]); 5] = [
            ("flows.o", object),
            ("flows.h", header.as_bytes()),
            ("table.h", table.as_bytes()),
            ("harness.c", include_bytes!("harness.c")),
            ("harness.cjs", include_bytes!("harness.cjs")),
        ];
        let folder = Scratch::new()?;
        files.iter().try_for_each(|(name, bytes)| folder.write(name, bytes).map(drop))?;
        link(folder.path(), machine)?;
        Ok(Emulated {
            names: build.flows.iter().map(|flow| flow.name.clone()).collect(),
            signatures,
            emulator: Mutex::new(start(folder.path(), machine)?),
            _folder: folder,
        })
    }

    /// Runs the steps of a program whose flows are among the object's.
    pub fn executor<'a>(&'a self, program: &'a Program) -> impl Executor + 'a {
        Steps { emulated: self, program }
    }

    fn call(&self, name: &str, arguments: &[&Tensor]) -> Result<Vec<Tensor>, Failure> {
        let bug = |fault: &str| Failure::Internal(format!("the object's '{name}' {fault}"));
        let flow = self.names.iter().position(|known| known == name);
        let flow = flow.ok_or_else(|| bug("is missing"))?;
        let (signature, layout) = (&self.signatures[flow], Layout::of(&self.signatures[flow]));
        let mut before = vec![FILLER; layout.bytes];
        for ((port, place), value) in signature.inputs.iter().zip(&layout.inputs).zip(arguments) {
            if value.shape() != port.shape {
                let (name, found, promised) =
                    (&port.name, Shown(value.shape()), Shown(&port.shape));
                return Err(Failure::Usage(format!(
                    "the input '{name}' has shape {found}, but --shape promised {promised}"
                )));
            }
            before[place.clone()].copy_from_slice(&Vec::from_iter(
                value.data().iter().flat_map(|element| element.to_le_bytes()),
            ));
        }
        let (status, after) = (self.exchange(flow, &layout, &before))
            .map_err(|error| bug(&format!("stopped its emulator: {error}")))?;
        let outputs = layout.outputs.iter().filter(|_| status == 0);
        for place in outputs.chain([&layout.arena]) {
            before[place.clone()].copy_from_slice(&after[place.clone()]);
        }
        if before != after {
            return Err(bug("wrote to memory that is not its own"));
        }
        if status != 0 {
            return Err(Failure::Refused(format!("line {status} refuses its data")));
        }
        let output = |(port, place): (&Port, &Range<usize>)| {
            let elements =
                after[place.clone()].as_chunks().0.iter().copied().map(i32::from_le_bytes);
            Tensor::new(port.shape.clone(), elements.collect())
                .ok_or_else(|| bug("has a bad shape"))
        };
        signature.outputs.iter().zip(&layout.outputs).map(output).collect()
    }

    /// Gives the flow's status, and the memory as it left it.
    fn exchange(&self, flow: usize, layout: &Layout, memory: &[u8]) -> io::Result<(i32, Vec<u8>)> {
        let head = [flow, layout.bytes, layout.inputs.len(), layout.outputs.len()];
        let words = head.into_iter().chain(layout.buffers().map(|place| place.start));
        let words = Vec::from_iter(words.flat_map(|word| (word as u64).to_le_bytes()));
        let mut emulator = self.emulator.lock().unwrap_or_else(PoisonError::into_inner);
        let Child { stdin: Some(request), stdout: Some(reply), .. } = &mut *emulator else {
            return Err(ErrorKind::BrokenPipe.into());
        };
        request.write_all(&words)?;
        request.write_all(memory)?;
        let (mut status, mut after) = ([0; ELEMENT], vec![0; memory.len()]);
        reply.read_exact(&mut status)?;
        reply.read_exact(&mut after)?;
        Ok((i32::from_le_bytes(status), after))
    }
}

impl Drop for Emulated {
    fn drop(&mut self) {
        // Waiting closes the harness's input, which ends it.
        let _ = self.emulator.get_mut().map(Child::wait);
    }
}

struct Steps<'a> {
    emulated: &'a Emulated,
    program: &'a Program,
}

impl Executor for Steps<'_> {
    fn run(&self, step: usize, arguments: &[&Tensor], _: usize) -> Result<Vec<Tensor>, Failure> {
        self.emulated.call(&self.program.flows[step].name, arguments)
    }
}

/// Where one call's buffers lie in the harness's memory.
struct Layout {
    inputs: Vec<Range<usize>>,
    outputs: Vec<Range<usize>>,
    arena: Range<usize>,
    bytes: usize,
}

impl Layout {
    fn of(signature: &Signature) -> Layout {
        let mut end = 0;
        let mut place = |port: &Port| {
            let start = end + GUARD;
            end = start + shape::count(&port.shape) as usize * ELEMENT;
            start..end
        };
        let inputs = signature.inputs.iter().map(&mut place).collect();
        let outputs = signature.outputs.iter().map(&mut place).collect();
        // An odd address, since the header allows one.
        let start = end + GUARD + 1;
        let arena = start..start + signature.arena_bytes;
        Layout { inputs, outputs, bytes: arena.end + GUARD, arena }
    }

    fn buffers(&self) -> impl Iterator<Item = &Range<usize>> {
        [&self.arena].into_iter().chain(&self.inputs).chain(&self.outputs)
    }
}

fn missing(tool: &Command, cause: impl std::fmt::Display, packages: &str) -> Failure {
    Failure::Usage(format!(
        "cannot run {}, which tries code for another CPU: {cause}\non Debian, run `apt-get install {packages}`",
        tool.get_program().display()
    ))
}

fn link(folder: &Path, machine: &Machine) -> Result<(), Failure> {
    let mut clang = Command::new(env::var_os("CLANG").unwrap_or("clang-22".into()));
    clang.arg(format!("--target={}", machine.triple));
    clang.args(["-O1", "-ffreestanding", "-nostdlib", "harness.c", "flows.o", "-o", "harness"]);
    match machine.architecture {
        Architecture::Wasm32 => &mut clang,
        _ => clang.args(["-static", "-fuse-ld=lld"]),
    };
    if machine.architecture == Architecture::Riscv64 {
        let abi = if machine.features.contains("+d") { "lp64d" } else { "lp64" };
        // Relaxation would need the global pointer, which the harness does not set.
        clang.args(["-march=rv64gc", &format!("-mabi={abi}"), "-mno-relax"]);
    }
    let packages = "clang-22 lld-22";
    let output =
        clang.current_dir(folder).output().map_err(|error| missing(&clang, error, packages))?;
    if output.status.success() {
        return Ok(());
    }
    Err(missing(&clang, String::from_utf8_lossy(&output.stderr).trim_end(), packages))
}

fn start(folder: &Path, machine: &Machine) -> Result<Child, Failure> {
    let (program, script, package) = match machine.architecture {
        Architecture::Aarch64 => ("qemu-aarch64", None, "qemu-user"),
        Architecture::CortexM => ("qemu-arm", None, "qemu-user"),
        Architecture::Riscv64 => ("qemu-riscv64", None, "qemu-user"),
        Architecture::Wasm32 => ("node", Some("harness.cjs"), "nodejs"),
    };
    let mut emulator = Command::new(program);
    emulator.args(script).arg("./harness").current_dir(folder);
    let started = emulator.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    started.map_err(|error| missing(&emulator, error, package))
}
