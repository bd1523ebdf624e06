//! Looks for LLVM where the bindings will.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const PREFIX: &str = "MLIR_SYS_220_PREFIX";
const ADVICE: &str = "\
mnc is built with LLVM, MLIR and LLD 22. On Debian 12:
    apt-get install --no-install-recommends g++ zlib1g-dev libzstd-dev libxml2-dev libffi-dev \\
        libmlir-22-dev mlir-22-tools llvm-22-dev libpolly-22-dev libclang-22-dev clang-22 liblld-22-dev
    export PATH=/usr/lib/llvm-22/bin:$PATH
Then run this command again.";

fn locate() -> Result<[String; 3], String> {
    let folder = env::var_os(PREFIX).map_or(PathBuf::new(), |it| Path::new(&it).join("bin"));
    let program = folder.join("llvm-config");
    let questions = ["--version", "--bindir", "--includedir", "--libdir"];
    let output = Command::new(&program).args(questions).output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    let answers = String::from_utf8_lossy(&output.stdout);
    let [version, tools, headers, libraries] = Vec::from_iter(answers.lines())[..] else {
        return Err(format!("{} does not say where LLVM is", program.display()));
    };
    if !version.starts_with("22.") {
        return Err(format!("{} belongs to LLVM {version}", program.display()));
    }
    for (folder, file) in [
        (tools, "mlir-tblgen"),
        (tools, "clang++"),
        (headers, "mlir-c/IR.h"),
        (libraries, "liblldELF.a"),
    ] {
        if !Path::new(folder).join(file).exists() {
            return Err(format!("{folder}/{file} is missing"));
        }
    }
    Ok([tools, headers, libraries].map(String::from))
}

fn main() {
    println!("cargo::rerun-if-env-changed={PREFIX}");
    match locate() {
        Ok([tools, headers, libraries]) => {
            println!("cargo::rustc-env=LLVM_TOOLS={tools}");
            println!("cargo::rustc-env=LLVM_HEADERS={headers}");
            println!("cargo::rustc-env=LLVM_LIBRARIES={libraries}");
        }
        Err(cause) => {
            [&*cause]
                .into_iter()
                .chain(ADVICE.lines())
                .for_each(|it| println!("cargo::error={it}"));
        }
    }
}
