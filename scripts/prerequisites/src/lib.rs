//! Where LLVM is. The build script has checked that it is there.

#![no_std]

pub const TOOLS: &str = env!("LLVM_TOOLS");
pub const HEADERS: &str = env!("LLVM_HEADERS");
pub const LIBRARIES: &str = env!("LLVM_LIBRARIES");
