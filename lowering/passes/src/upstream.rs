//! The passes that are MLIR's own.

use melior::Context;
use melior::ir::Module;
use melior::pass::{Pass, PassManager, conversion, transform};
use mnc_dialect::capture_errors;
use mnc_graph::Failure;

pub fn cse(context: &Context, module: &mut Module) -> Result<(), Failure> {
    run(context, module, [transform::create_cse()])
}

pub fn dce(context: &Context, module: &mut Module) -> Result<(), Failure> {
    // The dialect has no canonical forms, so all that is left of this pass is its removal of dead ops.
    run(context, module, [transform::create_canonicalizer()])
}

pub fn lower_to_llvm(context: &Context, module: &mut Module) -> Result<(), Failure> {
    let passes = [
        conversion::create_vector_to_llvm(),
        conversion::create_scf_to_control_flow(),
        conversion::create_arith_to_llvm(),
        conversion::create_control_flow_to_llvm(),
        conversion::create_ub_to_llvm(),
        conversion::create_reconcile_unrealized_casts(),
    ];
    run(context, module, passes)
}

fn run(
    context: &Context,
    module: &mut Module,
    passes: impl IntoIterator<Item = Pass>,
) -> Result<(), Failure> {
    let manager = PassManager::new(context);
    manager.enable_verifier(false);
    passes.into_iter().for_each(|pass| manager.add_pass(pass));
    capture_errors(context, || manager.run(module).ok()).map_err(Failure::Internal)
}
