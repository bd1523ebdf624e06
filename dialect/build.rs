//! Generates the dialect's C++ from its ODS definition, and compiles it with the shim.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=ods");
    let generated = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (tools, headers) = (Path::new(mnc_prerequisites::TOOLS), mnc_prerequisites::HEADERS);
    for (generator, file) in [
        ("-gen-dialect-decls", "Dialect.h.inc"),
        ("-gen-dialect-defs", "Dialect.cpp.inc"),
        ("-gen-op-decls", "Ops.h.inc"),
        ("-gen-op-defs", "Ops.cpp.inc"),
    ] {
        let status = Command::new(tools.join("mlir-tblgen"))
            .args([generator, "ods/Maned.td", "-I"])
            .arg(headers)
            .arg("-o")
            .arg(generated.join(file))
            .status()
            .expect("cannot run mlir-tblgen");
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
