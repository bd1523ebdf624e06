//! One pass a file, named as its flag in `mnc-opt`.

pub mod check_budget;
pub mod deny_wrap;
pub mod fold;
pub mod fuse;
pub mod infer_ranges;
pub mod infer_shapes;
pub mod lower_to_int32;
pub mod reassociate;
pub mod upstream;

use melior::Context;
use melior::ir::Module;
use mnc_dialect::{FlowView, Mode};

/// The flows that may be rewritten. Only wrapping integers form a ring, a trap has to see every
/// op of the source, and fused ops are already settled.
fn rewritable<'c>(
    context: &'c Context,
    module: &'c Module<'c>,
) -> impl Iterator<Item = FlowView<'c>> {
    let flows = FlowView::all(context, module).into_iter();
    flows.filter(|flow| flow.mode == Mode::Wrap && !flow.has_fused_ops())
}
