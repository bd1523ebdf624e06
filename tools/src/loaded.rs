//! Loads a library that mnc has just compiled, or taken from its cache.

#![allow(unsafe_code)]

use libloading::Library;
use mnc_codegen::Scratch;
use mnc_graph::{Failure, Program};
use mnc_lowering::native::{context_symbols, flow_symbol};
use mnc_native::{Functions, Native};

pub struct Loaded(Library);

impl Loaded {
    /// The bytes are those of a library that [`mnc_codegen`] made.
    pub fn new(library: &[u8]) -> Result<Self, Failure> {
        let unusable = |error: &dyn std::error::Error| {
            let cause = error.source().unwrap_or(error);
            Failure::Usage(format!(
                "cannot load compiled code: {cause}; set TMPDIR to a folder that allows it"
            ))
        };
        let folder = Scratch::new()?;
        let file = folder.write("flows.so", library)?;
        // SAFETY: a compiled library runs no code when it is loaded or unloaded.
        unsafe { Library::new(file) }.map(Loaded).map_err(|error| unusable(&error))
    }

    /// The library was compiled from this program's flows, or from some of them.
    pub fn executor<'a>(
        &'a self,
        program: &'a Program,
        prefix: &str,
    ) -> Result<Native<'a>, Failure> {
        let [new, free, error] = context_symbols(prefix);
        // SAFETY: these names have these types in every library, which the executor borrows.
        unsafe {
            let functions = (|| {
                Some(Functions {
                    new: self.find(&new)?,
                    free: self.find(&free)?,
                    error: self.find(&error)?,
                })
            })();
            let functions = functions
                .ok_or_else(|| Failure::Internal("a library lacks its context functions".into()))?;
            let flows =
                program.flows.iter().map(|flow| self.find(&flow_symbol(prefix, &flow.name)));
            Ok(Native::new(&program.plan, functions, flows.collect()))
        }
    }

    unsafe fn find<Function: Copy>(&self, name: &str) -> Option<Function> {
        // SAFETY: the caller names the function's type.
        unsafe { self.0.get(name) }.ok().map(|symbol| *symbol)
    }
}
