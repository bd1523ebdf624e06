//! Refuses a flow that is larger than the target takes. The language's own limits were the
//! frontend's to check, before any optimisation.

use mnc_dialect::FlowView;
use mnc_graph::Failure;

/// The most that a target takes in one flow.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub values: usize,
    pub parameters: usize,
    pub returns: usize,
}

impl Budget {
    /// Twice the values that the frontend lets through, since a pass may add some.
    pub const NATIVE: Budget = Budget { values: 1 << 20, parameters: 1 << 20, returns: 1 << 16 };
}

pub fn run(flow: &FlowView, budget: Budget) -> Result<(), Failure> {
    let figures = [
        ("values", flow.nodes.len(), budget.values),
        ("parameters", flow.parameter_count(), budget.parameters),
        ("returns", flow.returns.len(), budget.returns),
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
    Ok(())
}
