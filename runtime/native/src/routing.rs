//! Sends an executable's routed flows to their devices.

use mnc_graph::{Failure, Plan};
use mnc_host::{Executor, Inputs, Results};

#[derive(clap::Args)]
pub struct RoutingFlags {}

/// Whether an executable with this plan has to link the client.
pub fn is_needed(plan: &Plan) -> bool {
    plan.devices.iter().any(|device| device.shows_status)
        || plan.steps.iter().any(|step| step.device.is_some())
}

/// Only this names the client, so the linker leaves that out unless this is called.
pub fn install() {}

pub fn execute(
    plan: &Plan,
    native: &dyn Executor,
    inputs: &Inputs,
    threads: usize,
    _flags: &RoutingFlags,
) -> Result<Results, Failure> {
    mnc_host::execute(plan, native, inputs, threads)
}
