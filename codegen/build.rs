//! Builds the runtimes that mnc carries inside itself, so that `mnc build` needs no Rust.

#[path = "../runtime/host/src/part.rs"]
mod part;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use part::Part;

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

fn build_archive(package: &str, feature: &str, target_folder: &Path) -> PathBuf {
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    let mut cargo = Command::new(env::var_os("CARGO").expect("Cargo sets CARGO"));
    cargo.args(["rustc", "--quiet", "--locked", "--profile=embedded", "--crate-type=staticlib"]);
    cargo.args(["--features", feature, "--package", package, "--target", &target]);
    cargo.arg("--target-dir").arg(target_folder);
    // Flags meant for mnc, such as a CPU to tune for, must not reach the programs that it builds.
    // Nor must the name of this user's home, which panic messages would hold.
    let home = env::var("CARGO_HOME").map(|home| format!("--remap-path-prefix={home}=cargo"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", home.unwrap_or_default());
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    run(&mut cargo);
    target_folder.join(target).join("embedded").join(format!("lib{}.a", package.replace('-', "_")))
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
    let services = mnc_runtime::abi::Service::ALL.map(|service| service.symbol());
    let services = Vec::from(services.map(str::to_owned));
    let archive = build_archive("mnc-runtime", "standalone", &target_folder);
    extract(&archive, &services, &out.join("library.o"));
    for tier in 0..Part::TIERS {
        // A build's strings share one section, which the linker cannot thin. So the smallest
        // runtime is built apart from the others.
        let feature = if tier == 0 { "standalone" } else { "later-tiers" };
        let archive = build_archive("mnc-native", feature, &target_folder);
        let parts = Part::ALL.into_iter().filter(|part| part.tier() <= tier).map(Part::installer);
        let roots: Vec<_> = parts.chain(["main".to_owned()]).chain(services.clone()).collect();
        let object = out.join(format!("executable{tier}.o"));
        extract(&archive, &roots, &object);
        // A panic aborts, so these tables would only make every executable larger.
        let unwinding = ["-R", ".eh_frame", "-R", ".gcc_except_table*"];
        run(Command::new("objcopy").args(unwinding).arg(object));
    }
}

/// One object with only what the roots reach is a tenth of the archive, and links faster.
fn extract(archive: &Path, roots: &[String], object: &Path) {
    let roots = roots.iter().map(|symbol| format!("--undefined={symbol}"));
    let keep = ["-r", "--gc-sections", "-S"];
    run(Command::new("ld").args(keep).args(roots).arg(archive).arg("-o").arg(object));
    let strip = ["--strip-unneeded", "-R", ".llvmbc", "-R", ".llvmcmd"];
    run(Command::new("objcopy").args(strip).arg(object));
}
