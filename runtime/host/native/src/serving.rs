//! The command line of a compiled server.

use clap::Parser;
use mnc_bark_client::Lasting;
use mnc_graph::Failure;
use mnc_host::{Executor, InputFlags};
use mnc_serve::{ServeFlags, Server};

use crate::launcher::{self, EXCHANGE_FLAG, Embedded, SERVER, VERSION};
use crate::routing::{self, RoutingFlags};

#[derive(Parser)]
#[command(version = VERSION, name = "Maned server")]
#[command(about = "A Maned program, compiled by mnc, that answers HTTP requests")]
struct Flags {
    #[command(flatten)]
    inputs: InputFlags,
    #[arg(long = &EXCHANGE_FLAG[2..], hide = true)]
    exchange: bool,
    #[command(flatten)]
    server: ServeFlags,
    #[command(flatten)]
    routing: RoutingFlags,
}

pub fn install() {
    SERVER.install(launch);
}

fn launch(embedded: &Embedded, native: &dyn Executor) -> Result<(), Failure> {
    let plan = &embedded.plan;
    let Some(flags) = launcher::parse::<Flags>(plan)? else { return Ok(()) };
    if flags.exchange {
        return launcher::exchange(plan, native, 0);
    }
    flags.server.check(plan)?;
    let mut defaults = mnc_host::defaults(plan, &flags.inputs, |input| input.is_needed)?;
    defaults.notes.extend_from_slice(&embedded.notes);
    let script = embedded.served_script.as_deref().unwrap_or_default();
    routing::with_router(plan, native, &flags.routing, |router| {
        Server { script, plan, executor: &Lasting::new(router)?, defaults }.serve(&flags.server)
    })
}
