//! Generates the dialect's C++ from its ODS definition, and compiles it with the shim.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn llvm_config(argument: &str) -> PathBuf {
    let program = match env::var_os("MLIR_SYS_220_PREFIX") {
        Some(prefix) => Path::new(&prefix).join("bin/llvm-config"),
        None => "llvm-config".into(),
    };
    let output = Command::new(&program).arg(argument).output().unwrap_or_else(|error| {
        panic!("cannot run {}: {error}; `make setup` installs LLVM 22", program.display())
    });
    String::from_utf8_lossy(&output.stdout).trim().into()
}

fn main() {
    println!("cargo:rerun-if-changed=ods");
    println!("cargo:rerun-if-env-changed=MLIR_SYS_220_PREFIX");
    let generated = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (tools, headers) = (llvm_config("--bindir"), llvm_config("--includedir"));
    for (generator, file) in [
        ("-gen-dialect-decls", "Dialect.h.inc"),
        ("-gen-dialect-defs", "Dialect.cpp.inc"),
        ("-gen-op-decls", "Ops.h.inc"),
        ("-gen-op-defs", "Ops.cpp.inc"),
    ] {
        let status = Command::new(tools.join("mlir-tblgen"))
            .args([generator, "ods/Maned.td", "-I"])
            .arg(&headers)
            .arg("-o")
            .arg(generated.join(file))
            .status()
            .expect("mlir-tblgen is missing; `make setup` installs it");
        assert!(status.success(), "mlir-tblgen {generator} failed");
    }
    cc::Build::new()
        .cpp(true)
        .compiler(tools.join("clang++"))
        .std("c++17")
        // The linker may keep this file's copy of any of MLIR's inline functions, for all callers.
        .opt_level(2)
        .define("NDEBUG", None)
        .warnings(false)
        .include(headers)
        .include(generated)
        .file("ods/Shim.cpp")
        .compile("maned_dialect");
}
