//! Builds the runtime that mnc carries inside itself, so that `mnc build` needs no Rust.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{groups, run};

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

/// Makes one object of what the entry points reach, with nothing else for the linker to read.
fn extract(archive: &Path, first_entry: &str, unwanted: &[&str], object: &Path) {
    let symbols = run(Command::new("readelf").args(["--syms", "--wide"]).arg(archive));
    let is_entry = |name: &&str| ["mnc_rt_", "mnc_feature_"].iter().any(|it| name.starts_with(it));
    let mut entries = Vec::from_iter(symbols.split_whitespace().filter(is_entry));
    entries.insert(0, first_entry);
    let each = |flag: &str| Vec::from_iter(entries.iter().map(|entry| format!("{flag}={entry}")));
    let strip = || {
        let mut objcopy = Command::new("objcopy");
        objcopy.args(["--strip-unneeded", "-R.llvmbc", "-R.llvmcmd"]).args(unwanted);
        run(objcopy.args(each("--keep-global-symbol")).arg(object))
    };
    let keep = ["-r", "-S", "--gc-sections", "--unique", "--force-group-allocation"];
    run(Command::new("ld").args(keep).args(each("--undefined")).arg(archive).arg("-o").arg(object));
    strip();
    let (named, bytes) = (object.with_extension("named"), fs::read(object).expect("ld wrote it"));
    let bytes = groups::name_by_reach(&bytes, &entries).expect("ld writes ELF");
    fs::write(&named, bytes).expect("the folder is this script's own");
    run(Command::new("ld").arg("-r").arg(named).arg("-o").arg(object));
    strip();
}

/// Writes `runtime.o` for executables, and `core.o` for libraries and objects.
pub fn build(out: &Path) {
    let shared = ["frontend/descriptors", "frontend/graph", "frontend/ops"];
    let crates = ["runtime", "bark-target/client", "bark-target/wire"];
    for source in shared.into_iter().chain(crates).chain(["Cargo.toml", "Cargo.lock"]) {
        println!("cargo:rerun-if-changed=../{source}");
    }
    // Beside the profiles' folders, so that debug, release and Clippy builds share the work.
    let runtimes = out.ancestors().nth(4).unwrap_or(out).join("runtimes");
    // Cargo takes its own git checkouts for unchanging, and names each after its commit. In one
    // folder, a reinstall into the same target folder would carry the earlier commit's runtime.
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().and_then(Path::file_name);
    let target_folder = runtimes.join(checkout.unwrap_or_default());
    // A panic aborts, so the tables for unwinding would only make every executable larger.
    let unwinding = ["-R.eh_frame", "-R.gcc_except_table*"];
    let archive = build_archive("mnc-native", &target_folder);
    extract(&archive, "main", &unwinding, &out.join("runtime.o"));
    let archive = build_archive("mnc-services", &target_folder);
    extract(&archive, "mnc_rt_context_new", &[], &out.join("core.o"));
}
