//! Replaces each flow by a C function and the integer loops that it launches.

use melior::Context;
use melior::ir::{Location, Module};
use mnc_dialect::FlowView;
use mnc_graph::Failure;

use super::emit::Library;
use super::kernels::Kernels;
use super::{freestanding, hosted};
use crate::{Machine, Options};

pub fn run<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    options: &Options,
) -> Result<(), Failure> {
    let lowered = Module::new(Location::unknown(context));
    let machine = options.target.machine.as_ref();
    let counts_in_32_bits = machine.is_some_and(Machine::has_32_bit_addresses);
    let library = Library::new(context, lowered.body(), counts_in_32_bits);
    let mut kernels = Kernels::new(options);
    let emit_flow = if machine.is_some() { freestanding::emit_flow } else { hosted::emit_flow };
    for mut flow in FlowView::all(context, module) {
        // The loops take it that known shapes fit their ops, which hand-written IR has yet to show.
        if !flow.is_decomposed {
            mnc_passes::infer_shapes::run(&mut flow)?;
        }
        emit_flow(&library, &mut kernels, &flow, options)?;
    }
    if machine.is_none() {
        hosted::emit_context_functions(&library, &options.prefix);
    }
    *module = lowered;
    Ok(())
}
