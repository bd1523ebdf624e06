//! `mnc devices`.

use std::time::Duration;

use mnc_bark_client::discovery::{Found, ProbeFlags, sweep};
use mnc_graph::Failure;

const EXAMPLES: &str = "\
Examples:
  mnc devices
  mnc devices --no-broadcast --probe 127.0.0.1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    probes: ProbeFlags,
    /// How long to listen for answers
    #[arg(long, value_name = "MS", default_value_t = 1000)]
    timeout: u32,
}

pub fn run(Arguments { probes, timeout }: &Arguments) -> Result<(), Failure> {
    let found = sweep(probes, Duration::from_millis((*timeout).into())).map_err(Failure::Usage)?;
    if found.is_empty() {
        crate::print_aside("no worker answered; one on another network needs --probe HOST\n");
    }
    let row = |Found { address, announcement: worker }: Found| {
        let busy = if worker.busy { "yes" } else { "no" };
        [worker.alias, worker.kind, address.to_string(), busy.into(), worker.ops.join(",")]
    };
    let heading = ["ALIAS", "KIND", "ADDRESS", "BUSY", "OPS"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(found.into_iter().map(row)).collect();
    crate::print(crate::printing::table("", &rows))
}
