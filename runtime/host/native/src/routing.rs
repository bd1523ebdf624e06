//! Sends an executable's routed flows to their devices.

pub use mnc_bark_client::RoutingFlags;
use mnc_bark_client::{Router, Style, Substitute};
use mnc_bark_wire::Abi;
use mnc_graph::{Failure, Flow, Plan};
use mnc_host::hooks::Slot;
use mnc_host::{Executor, Inputs, Results};

type Execute =
    fn(&Plan, &dyn Executor, &Inputs, usize, &RoutingFlags, bool) -> Result<Results, Failure>;

static CLIENT: Slot<Execute> = Slot::empty();

/// Whether a run of this plan talks to a device.
pub fn is_needed(plan: &Plan) -> bool {
    plan.devices.iter().any(|device| device.shows_status)
        || plan.steps.iter().any(|step| step.device.is_some())
}

/// Only this names the client, so the linker leaves that out unless this is called.
pub fn install() {
    CLIENT.install(route);
}

/// What [`Step::remote`](mnc_graph::Step::remote) holds.
pub fn pack(flow: Flow, is_optimised: bool) -> Vec<u8> {
    postcard::to_stdvec(&(flow, is_optimised)).expect("a flow is plain data")
}

pub fn execute(
    plan: &Plan,
    native: &dyn Executor,
    inputs: &Inputs,
    threads: usize,
    flags: &RoutingFlags,
    is_json: bool,
) -> Result<Results, Failure> {
    match CLIENT.installed() {
        _ if !is_needed(plan) => mnc_host::execute(plan, native, inputs, threads),
        Some(route) => route(plan, native, inputs, threads, flags, is_json),
        None => Err(Failure::Internal("the client of workers was not linked".into())),
    }
}

fn route(
    plan: &Plan,
    native: &dyn Executor,
    inputs: &Inputs,
    threads: usize,
    flags: &RoutingFlags,
    is_json: bool,
) -> Result<Results, Failure> {
    with_router(plan, native, flags, |router| router.execute(inputs, threads, is_json))
}

pub(crate) fn with_router<T>(
    plan: &Plan,
    native: &dyn Executor,
    flags: &RoutingFlags,
    work: impl FnOnce(Router) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (mut flows, mut style) = (Vec::new(), Style::new(Abi::Wide, true));
    for step in &plan.steps {
        let packed =
            step.device.map(|_| postcard::from_bytes::<(Flow, bool)>(&step.remote)).transpose();
        let packed =
            packed.map_err(|error| Failure::Internal(format!("a flow is damaged: {error}")))?;
        flows.push(packed.map(|(flow, is_optimised)| {
            style = Style::new(Abi::Wide, is_optimised);
            flow
        }));
    }
    work(Router::new(plan, &flows, native, Substitute::OwnCode, flags, style))
}
