//! Builds the two runtimes that mnc carries inside itself, so that `mnc build` needs no Rust.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

fn build_archive(package: &str, target_folder: &Path) -> PathBuf {
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    let mut cargo = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"));
    cargo.args(["rustc", "--quiet", "--locked", "--profile=embedded", "--crate-type=staticlib"]);
    cargo.args(["--features=standalone", "--package", package, "--target", &target]);
    cargo.arg("--target-dir").arg(target_folder);
    // Flags meant for mnc, such as a CPU to tune for, must not reach the programs that it builds.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER");
    run(&mut cargo);
    target_folder.join(target).join("embedded").join(format!("lib{}.a", package.replace('-', "_")))
}

fn main() {
    for source in
        ["../runtime", "../frontend/graph", "../frontend/ops", "../Cargo.toml", "../Cargo.lock"]
    {
        println!("cargo:rerun-if-changed={source}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    // Beside the profiles' folders, so that debug, release and Clippy builds share the work.
    let target_folder = out.ancestors().nth(4).unwrap_or(&out).join("runtimes");
    let services = mnc_runtime::abi::Service::ALL.map(|service| service.symbol());
    for (package, object, entry) in
        [("mnc-runtime", "library.o", None), ("mnc-native", "executable.o", Some("main"))]
    {
        let (archive, object) = (build_archive(package, &target_folder), out.join(object));
        // One object with only what is reachable is a tenth of the archive, and links faster.
        let roots = services.into_iter().chain(entry).map(|symbol| format!("--undefined={symbol}"));
        run(Command::new("ld")
            .args(["-r", "--gc-sections", "-S"])
            .args(roots)
            .arg(archive)
            .arg("-o")
            .arg(&object));
        run(Command::new("objcopy")
            .args(["--strip-unneeded", "-R", ".llvmbc", "-R", ".llvmcmd"])
            .arg(&object));
    }
}
