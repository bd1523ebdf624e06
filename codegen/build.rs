//! Builds the runtime that mnc carries inside itself, so that `mnc build` needs no Rust.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// LLVM's own form of the code, which the standard library ships and no linker here reads.
const BITCODE: [&str; 4] = ["-R", ".llvmbc", "-R", ".llvmcmd"];

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{complaint}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn build_archive(package: &str, target_folder: &Path) -> PathBuf {
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    let mut cargo = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"));
    cargo.args(["rustc", "--quiet", "--locked", "--profile=embedded", "--crate-type=staticlib"]);
    cargo.args(["--features=standalone", "--package", package, "--target", &target]);
    cargo.arg("--target-dir").arg(target_folder);
    // Flags meant for mnc, such as a CPU to tune for, must not reach the programs that it builds.
    // Nor must the name of this user's home, which panic messages would hold.
    let home = env::var("CARGO_HOME").map(|home| format!("--remap-path-prefix={home}=cargo"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", home.unwrap_or_default());
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    // Working on mnc means rebuilding it.
    if env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        cargo.env("CARGO_PROFILE_EMBEDDED_INCREMENTAL", "true");
    }
    run(&mut cargo);
    target_folder.join(target).join("embedded").join(format!("lib{}.a", package.replace('-', "_")))
}

/// What libraries and objects hold: one object, with only what the services reach.
fn write_core(archive: &Path, object: &Path) {
    let symbols = run(Command::new("readelf").args(["--syms", "--wide"]).arg(archive));
    let services = symbols.split_whitespace().filter(|name| name.starts_with("mnc_rt_"));
    let roots = services.map(|name| format!("--undefined={name}"));
    let keep = ["-r", "--gc-sections", "-S"];
    run(Command::new("ld").args(keep).args(roots).arg(archive).arg("-o").arg(object));
    run(Command::new("objcopy").arg("--strip-unneeded").args(BITCODE).arg(object));
}

/// What executables hold. It stays an archive, so that the linker reads only the members it needs.
fn write_runtime(archive: &Path, stripped: &Path) {
    // A panic aborts, so these tables would only make every executable larger.
    let unwinding = ["-R", ".eh_frame", "-R", ".gcc_except_table*"];
    let mut objcopy = Command::new("objcopy");
    objcopy.args(["--strip-unneeded", "-D"]).args(BITCODE).args(unwinding);
    run(objcopy.arg(archive).arg(stripped));
}

fn main() {
    let crates =
        ["runtime", "frontend/graph", "frontend/ops", "bark-target/client", "bark-target/wire"];
    for source in crates.into_iter().chain(["Cargo.toml", "Cargo.lock"]) {
        println!("cargo:rerun-if-changed=../{source}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    // Beside the profiles' folders, so that debug, release and Clippy builds share the work.
    let runtimes = out.ancestors().nth(4).unwrap_or(&out).join("runtimes");
    // Cargo takes its own git checkouts for unchanging, and names each after its commit. In one
    // folder, a reinstall into the same target folder would carry the earlier commit's runtime.
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().and_then(Path::file_name);
    let target_folder = runtimes.join(checkout.unwrap_or_default());
    write_runtime(&build_archive("mnc-native", &target_folder), &out.join("runtime.a"));
    write_core(&build_archive("mnc-runtime", &target_folder), &out.join("core.o"));
}
