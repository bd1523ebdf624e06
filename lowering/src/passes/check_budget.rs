//! Refuses a flow that is larger than the target takes. The language's own limits were the
//! frontend's to check, before any optimisation.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::Failure;

use crate::Options;

pub fn run<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    options: &Options,
) -> Result<(), Failure> {
    for flow in FlowView::all(context, module) {
        let figures = [
            ("values", flow.nodes.len(), options.budget.values),
            ("parameters", flow.parameter_count(), options.budget.parameters),
            ("returns", flow.returns.len(), options.budget.returns),
        ];
        if let Some((what, needed, available)) =
            figures.into_iter().find(|(_, needed, most)| needed > most)
        {
            return Err(Failure::Refused(format!(
                "ELIMIT: flow '{}' has {needed} {what}, and the target takes {available}; \
                 split it into chained flows\n{}",
                flow.name,
                flow.place().excerpt,
            )));
        }
    }
    Ok(())
}
