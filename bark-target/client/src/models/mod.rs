//! The client of a model worker, which `embed()` and `tensor::provision` talk to.

mod embed;
mod provision;

use std::io::{self, Write};

use mnc_formats::Loaded;
use mnc_graph::{Embedding, Plan, Provision};
use mnc_host::hooks::{MODEL_WORKERS, ModelWorkers};

use crate::RoutingFlags;
use crate::devices::{Locator, credentials};
use crate::http::Remote;

struct Client {
    flags: RoutingFlags,
    is_json: bool,
    locator: Locator,
}

/// Lets the host reach model workers. `is_json` keeps stdout for the reply.
pub fn install(flags: &RoutingFlags, is_json: bool) {
    let client = Client { flags: flags.clone(), is_json, locator: Locator::default() };
    MODEL_WORKERS.install(Box::leak(Box::new(client)));
}

impl Client {
    fn connect(&self, plan: &Plan, alias: &str) -> Result<Remote, String> {
        let device = plan.devices.iter().find(|device| device.alias == alias);
        let device = device.ok_or("no device:: block declares it")?;
        let address = self.locator.address(device, &self.flags)?;
        let (host, port) = address.ok_or("it is local, and the local VM holds no model")?;
        Remote::new(&host, port, credentials(device), self.flags.request_patience())
    }

    fn print(&self, line: &str) {
        let out: &mut dyn Write = if self.is_json { &mut io::stderr() } else { &mut io::stdout() };
        // A stream that cannot be written is reported with the results.
        let _ = writeln!(out, "{line}");
    }
}

impl ModelWorkers for Client {
    fn embed(&self, plan: &Plan, embedding: &Embedding) -> Result<Loaded, String> {
        let (alias, mut notes) = (&embedding.device, Vec::new());
        let rows = embed::read_rows(embedding, plan.scale, &mut notes)
            .map_err(|why| format!("E035: {why}"))?;
        (self.connect(plan, alias))
            .and_then(|mut remote| embed::fetch(&mut remote, &rows, plan.scale.places, notes))
            .map_err(|reason| format!("E035: device '{alias}': {reason}"))
    }

    fn provision(&self, plan: &Plan, provision: &Provision) -> Result<(), String> {
        let alias = &provision.device;
        (self.connect(plan, alias))
            .and_then(|mut remote| provision::send(&mut remote, provision, |line| self.print(line)))
            .map_err(|reason| format!("E036: tensor::provision: device '{alias}': {reason}"))
    }
}
