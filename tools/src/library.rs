//! Native code for flows that mnc itself has put together.

use mnc_codegen::{Build, Cache};
use mnc_graph::{Failure, Flow, Overflow, Plan, Program, Step, Wire};
use mnc_lowering::Options;
use mnc_native::Native;

use crate::Loaded;

pub struct Library {
    program: Program,
    loaded: Loaded,
    prefix: String,
}

impl Library {
    /// There is at least one flow, and their names differ.
    pub fn compile(flows: Vec<Flow>, options: &Options) -> Result<Self, Failure> {
        let build = Build { flows: &flows, overflow: Overflow::Wrap, options };
        let loaded = Loaded::new(&Cache::for_user().library(&build)?)?;
        let mut plan = Plan::new(flows[0].scale);
        plan.steps.extend(flows.iter().map(|flow| {
            let arguments = (0..flow.parameters.len()).map(Wire::Input).collect();
            let returns = flow.returns.iter().map(|result| result.name.clone());
            Step::new(flow.name.clone(), arguments, returns.collect())
        }));
        Ok(Library { program: Program { plan, flows }, loaded, prefix: options.prefix.clone() })
    }

    /// Its step `i` runs flow `i`.
    pub fn executor(&self) -> Result<Native<'_>, Failure> {
        self.loaded.executor(&self.program, &self.prefix)
    }
}
