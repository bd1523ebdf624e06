//! Builds all that mnc carries to link its output: the runtime, what that needs of the C library,
//! and the way into LLD.

mod c_library;
mod groups;
mod runtime;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{complaint}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn embed_lld() {
    mnc_prerequisites::shim().file("src/link/lld.cpp").compile("mnc_lld");
    // LLVM also calls libffi, which a wheel cannot count on finding.
    let ffi = c_library::system_file("libffi.a");
    for folder in [Path::new(mnc_prerequisites::LIBRARIES), ffi.parent().expect("it is a file")] {
        println!("cargo:rustc-link-search=native={}", folder.display());
    }
    for library in ["lldELF", "lldCommon", "ffi"] {
        println!("cargo:rustc-link-lib=static={library}");
    }
}

fn main() {
    println!("cargo:rerun-if-changed=build");
    println!("cargo:rerun-if-changed=src/link/lld.cpp");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    runtime::build(&out);
    c_library::build(&out);
    embed_lld();
}
