//! The passes by name, and the order in which a build runs them.

use melior::Context;
use melior::ir::Module;
use melior::ir::operation::OperationLike;
use mnc_dialect::capture_errors;
use mnc_graph::Failure;

use crate::Options;
use crate::passes::*;

/// How far a module has been lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The ops of the source, with their shapes.
    Checked,
    /// After the passes that every target shares.
    Neutral,
    /// Still the `maned` dialect, but rewritten and fused for native code.
    Fused,
    /// MLIR's LLVM dialect.
    Llvm,
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// The first stage that has been through this pass.
    stage: Stage,
    is_wanted: fn(&Options) -> bool,
    action: for<'c> fn(&'c Context, &mut Module<'c>, &Options) -> Result<(), Failure>,
}

impl Pass {
    /// Verifies the result, so a pass can rely on its input.
    pub fn run<'c>(
        &self,
        context: &'c Context,
        module: &mut Module<'c>,
        options: &Options,
    ) -> Result<(), Failure> {
        (self.action)(context, module, options)?;
        capture_errors(context, || module.as_operation().verify().then_some(())).map_err(|errors| {
            Failure::Internal(format!("--{} left broken IR:\n{errors}", self.name))
        })
    }
}

const ALWAYS: fn(&Options) -> bool = |_| true;
const OPTIMISED: fn(&Options) -> bool = |options| options.optimise;

/// In the order of a build.
pub static PASSES: &[Pass] = &[
    Pass {
        name: "infer-shapes",
        summary: "Give each result what is known of its shape, and refuse what no run could accept",
        stage: Stage::Checked,
        is_wanted: ALWAYS,
        action: infer_shapes::run,
    },
    Pass {
        name: "deny-wrap",
        summary: "Refuse the first op that is not proved free of wrapping",
        stage: Stage::Checked,
        is_wanted: |options| options.deny_wrap,
        action: deny_wrap::run,
    },
    Pass {
        name: "fold",
        summary: "Compute ops on constants, and bypass ops that change nothing",
        stage: Stage::Neutral,
        is_wanted: OPTIMISED,
        action: fold::run,
    },
    Pass {
        name: "cse",
        summary: "Merge equal ops",
        stage: Stage::Neutral,
        is_wanted: OPTIMISED,
        action: upstream::cse,
    },
    Pass {
        name: "dce",
        summary: "Remove ops that no return needs",
        stage: Stage::Neutral,
        is_wanted: OPTIMISED,
        action: upstream::dce,
    },
    Pass {
        name: "reassociate",
        summary: "Reorder chains of matrix products, and raise repeated factors by squaring",
        stage: Stage::Neutral,
        is_wanted: OPTIMISED,
        action: reassociate::run,
    },
    Pass {
        name: "infer-ranges",
        summary: "Mark each op with the bounds that are proved for its elements",
        stage: Stage::Neutral,
        is_wanted: OPTIMISED,
        action: infer_ranges::run,
    },
    Pass {
        name: "check-budget",
        summary: "Refuse a flow with more values, parameters or returns than the target takes",
        stage: Stage::Neutral,
        is_wanted: ALWAYS,
        action: check_budget::run,
    },
    Pass {
        name: "fuse",
        summary: "Group elementwise ops with each other, and with products and reductions",
        stage: Stage::Fused,
        is_wanted: OPTIMISED,
        action: fuse::run,
    },
    Pass {
        name: "lower-to-int32",
        summary: "Replace each flow by a C function and the int32 loops that it launches",
        stage: Stage::Llvm,
        is_wanted: ALWAYS,
        action: lower_to_int32::run,
    },
    Pass {
        name: "lower-to-llvm",
        summary: "Convert loops, vectors and arithmetic to the LLVM dialect",
        stage: Stage::Llvm,
        is_wanted: ALWAYS,
        action: upstream::lower_to_llvm,
    },
];

/// Runs the passes that take a freshly imported module to `stage`.
pub fn lower<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    options: &Options,
    stage: Stage,
) -> Result<(), Failure> {
    let mut passes = PASSES.iter().filter(|pass| pass.stage <= stage && (pass.is_wanted)(options));
    passes.try_for_each(|pass| pass.run(context, module, options))
}
