//! Turns flows into objects, libraries and executables: MLIR's passes, then LLVM, then
//! LLD. Never parses a program or runs one.

mod audit;
mod cache;
mod cpu;
mod header;
mod interface;
mod link;
mod llvm;
mod scratch;
mod static_header;
mod triple;

use melior::Context;
use melior::ir::Module;
use mnc_graph::{Failure, Flow, Overflow, Plan};
use mnc_lowering::native::{Signature, context_symbols, flow_symbol, static_symbol};
use mnc_lowering::{Options, Stage};
use mnc_native::Embedded;

pub use cache::Cache;
pub use cpu::target_for_cpu;
pub use header::HEADER_OPENING;
pub use link::{Linkage, library_from_object};
pub use scratch::Scratch;
pub use triple::target_for_triple;

/// What to make of the lowered flows.
#[derive(Clone, Copy)]
pub enum Artifact<'a> {
    LlvmIr,
    Assembly,
    /// Exports only the C interface. Unless it is freestanding, it holds the runtime too.
    Object,
    /// With the plan, it also describes the scales of its inputs and outputs.
    Library(Option<&'a Plan>),
    Executable(&'a Embedded, Linkage),
}

#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub flows: &'a [Flow],
    pub overflow: Overflow,
    pub options: &'a Options,
}

impl Build<'_> {
    /// Imports the flows, and takes them as far as `stage`.
    pub fn lower<'c>(&self, context: &'c Context, stage: Stage) -> Result<Module<'c>, Failure> {
        let mut module = mnc_dialect::import(context, self.flows, self.overflow);
        mnc_lowering::lower(context, &mut module, self.options, stage)?;
        Ok(module)
    }

    /// The bytes of the artifact.
    pub fn compile(&self, artifact: Artifact) -> Result<Vec<u8>, Failure> {
        let context = mnc_dialect::new_context();
        self.finish(&context, &self.lower(&context, Stage::Llvm)?, artifact)
    }

    /// Like [`compile`](Self::compile), from these flows' module in the LLVM dialect.
    pub fn finish(
        &self,
        context: &Context,
        module: &Module,
        artifact: Artifact,
    ) -> Result<Vec<u8>, Failure> {
        let exports = self.exports();
        let llvm_context = inkwell::context::Context::create();
        let unit = llvm::Unit::translate(&llvm_context, context, module, self.options)?;
        let (mut embedded, mut features) = (Vec::new(), Vec::new());
        if let Artifact::Executable(plan, _) = artifact {
            embedded =
                postcard::to_stdvec(plan).map_err(|error| Failure::Internal(error.to_string()))?;
            features.extend(plan.features());
            unit.add_program_table(&embedded, &exports, &features)?;
        }
        if let Artifact::Library(plan) = artifact {
            unit.add_note(
                interface::SECTION,
                &interface::note(self.flows, &self.options.prefix, plan),
            );
        }
        unit.optimise()?;
        let object = || {
            unit.object()
                .and_then(|object| audit::generated(&object, &embedded, &features).map(|()| object))
        };
        match artifact {
            Artifact::LlvmIr => Ok(unit.text()),
            Artifact::Assembly => unit.assembly(),
            Artifact::Object if let Some(machine) = &self.options.target.machine => {
                audit::freestanding(unit.object()?, machine, &exports)
            }
            Artifact::Executable(Embedded { bundle, .. }, linkage) => {
                let linked = link::executable(&object()?, linkage)?;
                let Some(contents) = bundle else { return Ok(linked) };
                contents.append_to(linked).map_err(Failure::Refused)
            }
            Artifact::Object => audit::exporting(link::object(&object()?, &exports)?, &exports),
            Artifact::Library(_) => {
                audit::exporting(link::library(&object()?, &exports)?, &exports)
            }
        }
    }

    /// What each flow's freestanding function takes and gives.
    pub fn signatures(&self) -> Result<Vec<Signature>, Failure> {
        let context = mnc_dialect::new_context();
        Signature::all(&context, &self.lower(&context, Stage::Fused)?, self.options)
    }

    /// The C header of a library or an object.
    pub fn header(&self) -> Result<String, Failure> {
        let prefix = &self.options.prefix;
        Ok(match &self.options.target.machine {
            Some(machine) => {
                static_header::static_header(self.flows, &self.signatures()?, prefix, machine)
            }
            None => header::header(self.flows, prefix),
        })
    }

    /// The three context functions, if there is a context, then each flow's.
    pub fn exports(&self) -> Vec<String> {
        if self.options.target.is_freestanding() {
            let symbol = |flow: &Flow| static_symbol(&self.options.prefix, &flow.name);
            return self.flows.iter().map(symbol).collect();
        }
        let flows = self.flows.iter().map(|flow| flow_symbol(&self.options.prefix, &flow.name));
        context_symbols(&self.options.prefix).into_iter().chain(flows).collect()
    }
}
