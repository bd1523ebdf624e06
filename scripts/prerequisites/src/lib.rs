//! Where LLVM is. The build script has checked that it is there.

#![no_std]

pub const TOOLS: &str = env!("LLVM_TOOLS");
pub const HEADERS: &str = env!("LLVM_HEADERS");
pub const LIBRARIES: &str = env!("LLVM_LIBRARIES");

/// A compiler for C++ that calls LLVM.
#[cfg(feature = "shims")]
pub fn shim() -> cc::Build {
    let mut build = cc::Build::new();
    build.cpp(true).compiler(concat!(env!("LLVM_TOOLS"), "/clang++")).std("c++17");
    // The linker may keep a shim's copy of any of LLVM's inline functions, for all callers.
    build.opt_level(2).define("NDEBUG", None).warnings(false).include(HEADERS);
    build
}
