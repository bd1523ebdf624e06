//! Replaces each flow by a C function and the int32 loops that it launches.

use melior::Context;
use melior::ir::{Location, Module};
use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::Options;
use crate::native::emit::Library;
use crate::native::{Kernels, driver};

pub fn run<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    options: &Options,
) -> Result<(), Failure> {
    // The loops take it that known shapes fit their ops, which hand-written IR has yet to show.
    super::infer_shapes::run(context, module, options)?;
    let lowered = Module::new(Location::unknown(context));
    let library = Library::new(context, lowered.body());
    let mut kernels = Kernels::new(options);
    for flow in FlowView::all(context, module) {
        driver::emit_flow(&library, &mut kernels, &flow, options)?;
    }
    driver::emit_context_functions(&library, &options.prefix);
    *module = lowered;
    Ok(())
}
