//! The flags of a run that may reach workers.

use std::time::Duration;

use crate::discovery::{self, Found, ProbeFlags};
use crate::http::PATIENCE_FOR_A_JOB;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Workers")]
pub struct RoutingFlags {
    /// Fail if a device cannot be reached, instead of running its flows on this machine
    #[arg(long)]
    pub no_vm_fallback: bool,
    #[command(flatten)]
    probes: ProbeFlags,
    /// How long to listen for the workers of `discover = true`
    #[arg(long, value_name = "MS", default_value_t = DISCOVERY_MILLISECONDS)]
    discover_timeout: u32,
    /// How long one request to a worker may take; an asynchronous job gets ten times that
    #[arg(long, value_name = "SECONDS", default_value_t = REQUEST_SECONDS, value_parser = clap::value_parser!(u32).range(1..))]
    device_timeout: u32,
}

const DISCOVERY_MILLISECONDS: u32 = 1000;
const REQUEST_SECONDS: u32 = 30;

impl Default for RoutingFlags {
    fn default() -> Self {
        RoutingFlags {
            no_vm_fallback: false,
            probes: ProbeFlags::default(),
            discover_timeout: DISCOVERY_MILLISECONDS,
            device_timeout: REQUEST_SECONDS,
        }
    }
}

impl RoutingFlags {
    pub(crate) fn request_patience(&self) -> Duration {
        Duration::from_secs(self.device_timeout.into())
    }

    pub(crate) fn sweep(&self) -> Result<Vec<Found>, String> {
        discovery::sweep(&self.probes, Duration::from_millis(self.discover_timeout.into()))
    }

    pub fn job_patience(&self) -> Duration {
        self.request_patience() * PATIENCE_FOR_A_JOB
    }
}
