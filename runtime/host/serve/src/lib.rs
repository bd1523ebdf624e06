//! Answers HTTP requests with a program's flows, inside mnc and as a compiled executable. Compiles
//! nothing, reads no format of its own and never writes a file.
//!
//! Connections are tasks (`listen`, `connection`, `routes`), so a slow client holds up nobody. Each
//! complete request becomes a job (`run`), and `workers` has the threads that do both.

mod body;
mod buffer;
mod connection;
mod contract;
mod files;
mod flags;
mod lifetime;
mod listen;
mod multipart;
mod openapi;
mod rehearsal;
mod reply;
mod routes;
mod run;
mod workers;

use std::io::{self, Write};
use std::sync::Arc;

use mnc_graph::{Failure, Format, Input, Plan, Source};
use mnc_host::{Executor, Inputs};

pub use flags::ServeFlags;

use crate::contract::Contract;
use crate::routes::Routes;
use crate::run::Program;

/// Refuses a program that only a batch run can do, before anything is read or compiled.
pub fn check(plan: &Plan) -> Result<(), Failure> {
    let refuse = |reason: String| Err(Failure::Refused(reason));
    if !plan.actions.is_empty() {
        return refuse("a server performs no tensor:: action; use `mnc run` for those".into());
    }
    let is_live =
        |input: &&Input| input.is_needed && matches!(input.default, Some(Source::Embedding(_)));
    if let Some(Input { name, .. }) = plan.inputs.iter().find(is_live) {
        return refuse(format!(
            "E018: in '{name}': a server calls no embed(); use `mnc run` for that"
        ));
    }
    if plan.outputs.is_empty() && plan.profiles.is_empty() && plan.frames.is_empty() {
        return refuse(
            "there is nothing to answer with; add an out::, profile:: or frame::".into(),
        );
    }
    plan.outputs.iter().try_for_each(|output| match (&output.format, &output.name) {
        (Format::Dqt { .. }, name) => {
            refuse(format!("out::{name}: a server writes no dqt file; use `mnc run` for that"))
        }
        (Format::Tokens { vocabulary: None, .. }, name) => refuse(format!(
            "E031: out::{name}: a request's vocabulary ends with the request; name a .mnv sidecar \
             in tokens(\"path\", \"vocabulary\")"
        )),
        _ => Ok(()),
    })
}

pub struct Server<'a> {
    /// The source's path, as `/health` shows it.
    pub script: &'a str,
    /// It has passed [`check`] and [`ServeFlags::check`].
    pub plan: &'a Plan,
    pub executor: &'a dyn Executor,
    /// From [`mnc_host::defaults`].
    pub defaults: Inputs,
}

impl Server<'_> {
    /// Serves until a signal or `--max-requests` says stop, and the requests under way are done.
    pub fn serve(mut self, flags: &ServeFlags) -> Result<(), Failure> {
        self.construct_defaults();
        let Server { script, plan, executor, defaults } = self;
        let (listener, address) = listen::bind(flags)?;
        let contract = Contract::new(script, plan, &defaults);
        let notes = defaults.notes.iter().cloned().chain(contract.privacy_note());
        let notes = String::from_iter(notes.map(|note| format!("note: {note}\n")));
        let greeting = format!("{}\n{notes}listening on http://{address}\n", contract.summary());
        let (defaults, threads) = (Arc::new(defaults), flags.threads_of_a_run());
        let most_reply_bytes = buffer::most_reply_bytes(flags.max_body as usize);
        let program = Program { plan, executor, defaults, threads, most_reply_bytes };
        let (queue, desk) = workers::queue();
        let served =
            listen::prepare(listener, Routes::new(contract, queue, flags)).and_then(|runtime| {
                // A server with nobody to greet still serves.
                let _ = io::stdout().write_all(greeting.as_bytes());
                workers::work(&runtime, desk, &program, flags.workers.into())
            });
        served.map_err(|error| Failure::Refused(format!("cannot serve on {address}: {error}")))
    }

    /// An input's constructor gives the same for every request. One that is refused is left to the
    /// requests, which may supply the input instead.
    fn construct_defaults(&mut self) {
        for (input, value) in self.plan.inputs.iter().zip(&mut self.defaults.values) {
            if let (true, None, Some(Source::Initializer(step))) =
                (input.is_needed, &value, &input.default)
            {
                *value =
                    self.executor.run(*step, &[], 1).ok().and_then(|mut returns| returns.pop());
            }
        }
    }
}
