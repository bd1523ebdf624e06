//! Links generated code to a runtime. mnc carries the linker and all its other inputs.

mod lld;

use std::ffi::{CString, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;

use mnc_graph::Failure;
use object::build::elf::Builder;
use object::elf::{SHN_UNDEF, STB_LOCAL};

use crate::Scratch;

/// How an executable gets the C library.
#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Dynamic,
    Static,
}

/// A file's name and its bytes.
type Input<'a> = (&'a str, &'a [u8]);

macro_rules! carried {
    ($name:literal) => {
        ($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
    };
}

/// The services that generated code calls, which are all that a library needs.
static CORE: Input = carried!("core.o");
/// The same services, with an executable's `main` and every optional feature.
static RUNTIME: Input = carried!("runtime.o");
static DYNAMIC_START: Input = carried!("dynamic_start.o");
/// It holds all that the runtime calls of the C library.
static STATIC_START: Input = carried!("static_start.o");
static GLIBC_STUBS: [Input; 4] = [
    carried!("libm.so.6.stub"),
    carried!("libpthread.so.0.stub"),
    carried!("libdl.so.2.stub"),
    carried!("libc.so.6.stub"),
];

/// More than the linker's own tables and padding add to its inputs.
const HEADROOM: usize = 1 << 20;

/// Every finished file is small, and leaves the loader nothing to write once it runs.
const FINISHED: [&str; 8] = [
    "--strip-all",
    "--gc-sections",
    "--as-needed",
    "--no-undefined",
    "--eh-frame-hdr",
    "--hash-style=gnu",
    "--build-id",
    "-znow",
];

pub fn executable(object: &[u8], linkage: Linkage) -> Result<Vec<u8>, Failure> {
    let mut inputs = vec![("flows.o", object), RUNTIME];
    let flags: &[&str] = match linkage {
        Linkage::Dynamic => {
            inputs.extend([DYNAMIC_START].iter().chain(&GLIBC_STUBS));
            &["--pie", concat!("--dynamic-linker=", env!("DYNAMIC_LOADER"))]
        }
        Linkage::Static => {
            inputs.push(STATIC_START);
            &["--pie", "--static", "--no-dynamic-linker"]
        }
    };
    link(&inputs, &[flags, &FINISHED].concat(), None)
}

pub fn library(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let script = format!("{{ global: {}; local: *; }};", exports.join("; "));
    shared(&[("flows.o", object), CORE], Some(&script))
}

/// Links a finished object as a user would, so that it can be loaded and checked.
pub fn library_from_object(object: &[u8]) -> Result<Vec<u8>, Failure> {
    shared(&[("flows.o", object)], None)
}

fn shared(objects: &[Input], version_script: Option<&str>) -> Result<Vec<u8>, Failure> {
    link(
        &[objects, &GLIBC_STUBS].concat(),
        &[&["--shared"], &FINISHED[..]].concat(),
        version_script,
    )
}

/// The runtime goes in with its symbols made local, so that objects of several programs, even
/// from different releases, link together with no further library.
pub fn object(object: &[u8], exports: &[String]) -> Result<Vec<u8>, Failure> {
    let roots = Vec::from_iter(exports.iter().map(|name| format!("--undefined={name}")));
    let flags = ["--relocatable", "--gc-sections", "--discard-all"].into_iter();
    let flags = Vec::from_iter(flags.chain(roots.iter().map(String::as_str)));
    let merged = link(&[("flows.o", object), CORE], &flags, None)?;
    exporting_only(&merged, exports)
        .map_err(|error| Failure::Internal(format!("cannot rewrite the linked object: {error}")))
}

fn exporting_only(object: &[u8], exports: &[String]) -> object::build::Result<Vec<u8>> {
    let mut file = Builder::read(object)?;
    for symbol in &mut file.symbols {
        let is_defined = symbol.section.is_some() || symbol.st_shndx != SHN_UNDEF;
        if is_defined && !exports.iter().any(|name| *symbol.name == *name.as_bytes()) {
            symbol.set_st_info(STB_LOCAL, symbol.st_type());
        }
    }
    let mut bytes = Vec::new();
    file.write(&mut bytes).map(|()| bytes)
}

/// LLD reads and writes only files, so it works in a temporary folder.
fn link(
    inputs: &[Input],
    flags: &[&str],
    version_script: Option<&str>,
) -> Result<Vec<u8>, Failure> {
    let folder = Scratch::new()?;
    let mut words = Vec::from_iter(flags.iter().map(OsString::from));
    for (name, bytes) in inputs {
        words.push(folder.write(name, bytes)?.into());
    }
    if let Some(script) = version_script {
        words.extend(["--version-script".into(), folder.write("exports", script)?.into()]);
    }
    // LLD does not survive a full disk, so the room for its output is tried first.
    let most_bytes = inputs.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + HEADROOM;
    let output = folder.write("output", vec![0; most_bytes])?;
    fs::remove_file(&output).map_err(Scratch::unusable)?;
    words.extend(["-o".into(), output.clone().into()]);
    let words = words.into_iter().map(|word| CString::new(word.into_vec()));
    let words = words.collect::<Result<Vec<_>, _>>().map_err(Scratch::unusable)?;
    lld::link(&words).map_err(|complaint| {
        // Nothing else of what LLD can say is the user's to mend.
        match complaint.contains(&*output.to_string_lossy()) {
            true => Scratch::unusable(complaint),
            false => Failure::Internal(format!("linking failed:\n{complaint}")),
        }
    })?;
    fs::read(output).map_err(Scratch::unusable)
}
