//! The executor that sends each routed step to its device, and the others to a local executor.

mod lasting;

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use mnc_bark_wire::protocol::{self, Status};
use mnc_graph::{Device, Failure, Flow, Plan, Tensor};
use mnc_host::{Executor, Inputs, Results};
use serde_json::{Map, Value};

pub use self::lasting::Lasting;
use crate::devices::{Locator, credentials};
use crate::http::{Remote, Trouble};
use crate::{Link, RoutingFlags, Style, stepping};

/// What stands in for a device that is local, or that cannot be reached.
#[derive(Clone, Copy)]
pub enum Substitute<'a> {
    Vm(&'a (dyn Fn() -> Link + Sync)),
    /// The local executor, which then has to know every flow.
    OwnCode,
}

/// Where a device's flows run.
enum Placement {
    Worker(Link),
    OwnCode,
}

pub struct Router<'a> {
    plan: &'a Plan,
    /// By step, the optimised form of those that are routed.
    flows: &'a [Option<Flow>],
    local: &'a dyn Executor,
    substitute: Substitute<'a>,
    flags: &'a RoutingFlags,
    /// The most that a job may use. A worker may take less.
    style: Style,
    /// Each device is reached once in a run, and has one job in flight.
    reached: Vec<OnceLock<Reached>>,
    locator: Locator,
    /// When a substitute first stood in for a network device.
    first_absence: OnceLock<Instant>,
}

struct Reached {
    placement: Result<Mutex<Placement>, Failure>,
    /// What `status::` prints after the alias.
    report: String,
}

impl<'a> Router<'a> {
    pub fn new(
        plan: &'a Plan,
        flows: &'a [Option<Flow>],
        local: &'a dyn Executor,
        substitute: Substitute<'a>,
        flags: &'a RoutingFlags,
        style: Style,
    ) -> Self {
        Router {
            plan,
            flows,
            local,
            substitute,
            flags,
            style,
            reached: plan.devices.iter().map(|_| OnceLock::new()).collect(),
            locator: Locator::default(),
            first_absence: OnceLock::new(),
        }
    }

    /// Prints the `status::` lines, then runs the plan. If a flow fails, those that had no need of
    /// it are still printed, though no file is written. `is_json` keeps stdout for the reply.
    pub fn execute(
        &self,
        inputs: &Inputs,
        threads: usize,
        is_json: bool,
    ) -> Result<Results, Failure> {
        let statuses = self.statuses()?;
        let out: &mut dyn Write = if is_json { &mut io::stderr() } else { &mut io::stdout() };
        // A stream that cannot be written is reported with the results.
        let _ = out.write_all(statuses.as_bytes());
        let mut results = Results::of_initializers(self.plan, self, inputs, threads)?;
        let outcome = results.run_flows(self.plan, self, inputs, threads);
        if outcome.is_err() && !is_json {
            let flows_alone = Plan { steps: self.plan.steps.clone(), ..Plan::new(self.plan.scale) };
            let _ = mnc_host::report(&flows_alone, inputs, &results, &Default::default(), out);
        }
        outcome.map(|()| results)
    }

    fn statuses(&self) -> Result<String, Failure> {
        let shown = self.plan.devices.iter().enumerate().filter(|(_, device)| device.shows_status);
        let report = |(position, device): (usize, &Device)| match self.reach(position) {
            Reached { placement: Err(failure), report } if report.is_empty() => {
                Err(failure.clone())
            }
            Reached { report, .. } => Ok(format!("status::{}: {report}\n", device.alias)),
        };
        shown.map(report).collect()
    }

    /// The names of all that has run a flow, or was about to.
    pub fn places(&self) -> Vec<String> {
        let mut places = Vec::new();
        for step in self.plan.steps.iter().filter(|step| !step.is_internal) {
            let reached = step.device.and_then(|device| self.reached[device].get());
            let name = match reached.map(|reached| reached.placement.as_ref().map(locked)) {
                Some(Ok(ref placement)) if let Placement::Worker(link) = &**placement => {
                    link.name.clone()
                }
                None if step.device.is_none() => "native code".to_owned(),
                _ => continue,
            };
            if !places.contains(&name) {
                places.push(name);
            }
        }
        places
    }

    fn reach(&self, position: usize) -> &Reached {
        let device = &self.plan.devices[position];
        self.reached[position].get_or_init(|| {
            let mut report = String::new();
            let placement = self.place(device, &mut report).map(Mutex::new);
            let about = |reason| Failure::Device(format!("device '{}': {reason}", device.alias));
            Reached { placement: placement.map_err(about), report }
        })
    }

    fn place(&self, device: &Device, report: &mut String) -> Result<Placement, String> {
        let Some((host, port)) = self.locator.address(device, self.flags)? else {
            return Ok(self.stand_in(device, None, report));
        };
        let address = format!("{host}:{port}");
        let patience = self.flags.request_patience();
        let reason = match Remote::new(&host, port, credentials(device), patience) {
            Err(reason) => reason,
            Ok(remote) => match remote.status() {
                Ok(status) => {
                    let members = describe(&status, |text| remote.without_secrets(text));
                    *report = format!("the worker at {address}{members}");
                    let status = checked_status(&status).map_err(|reason| {
                        format!("{address} runs no flows: {}", remote.without_secrets(reason))
                    })?;
                    let name = format!("the worker '{}' at {address}", device.alias);
                    return Ok(Placement::Worker(Link { name, status, worker: Box::new(remote) }));
                }
                Err(lost @ (Trouble::Transport(_) | Trouble::Stalled(_))) => remote.explain(&lost),
                Err(trouble) => return Err(format!("{address}: {}", remote.explain(&trouble))),
            },
        };
        let reason = format!("{address} cannot be reached ({reason})");
        if self.flags.no_vm_fallback {
            Err(reason)
        } else {
            self.first_absence.get_or_init(Instant::now);
            Ok(self.stand_in(device, Some(&reason), report))
        }
    }

    /// `absence` says why a network device does not run its own flows.
    fn stand_in(&self, device: &Device, absence: Option<&str>, report: &mut String) -> Placement {
        let placement = match self.substitute {
            Substitute::Vm(connect) => Placement::Worker(connect()),
            Substitute::OwnCode => Placement::OwnCode,
        };
        let name = match &placement {
            Placement::Worker(link) if absence.is_none() => {
                *report = link.name.clone() + &describe(&protocol::json(&link.status), |text| text);
                return placement;
            }
            Placement::Worker(link) => &link.name,
            Placement::OwnCode => "this executable's own code",
        };
        *report = format!("{}; its flows run on {name}", absence.unwrap_or("it is local"));
        let _ = writeln!(io::stderr(), "notice: device '{}': {report}", device.alias);
        placement
    }
}

fn locked(placement: &Mutex<Placement>) -> MutexGuard<'_, Placement> {
    placement.lock().unwrap_or_else(PoisonError::into_inner)
}

fn checked_status(body: &[u8]) -> Result<Status, String> {
    let status: Status = serde_json::from_slice(body)
        .map_err(|error| format!("its status is malformed: {error}"))?;
    match status.proto {
        protocol::VERSION => Ok(status),
        other => Err(format!("it speaks protocol {other}, and mnc speaks {}", protocol::VERSION)),
    }
}

/// A line for each member of a status, of whatever kind of worker.
fn describe(status: &[u8], cleaned: impl Fn(String) -> String) -> String {
    let members: Map<String, Value> = serde_json::from_slice(status).unwrap_or_default();
    members
        .iter()
        .map(|(key, value)| format!("\n  {}", cleaned(format!("{key}: {value}"))))
        .collect()
}

impl Executor for Router<'_> {
    fn run(
        &self,
        step: usize,
        arguments: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure> {
        if let (Some(device), Some(flow)) = (self.plan.steps[step].device, &self.flows[step]) {
            let placement = self.reach(device).placement.as_ref().map_err(Failure::clone)?;
            if let Placement::Worker(link) = &mut *locked(placement) {
                return stepping::run(flow, arguments, link, self.style);
            }
        }
        self.local.run(step, arguments, threads)
    }

    fn device(&self, step: usize) -> Option<usize> {
        self.plan.steps[step].device
    }
}
