//! The router of a server, which outlives the workers that come and go.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use mnc_graph::{Failure, Tensor};
use mnc_host::Executor;

use super::Router;

/// How long a substitute stands in before its device is tried again.
const ABSENCE: Duration = Duration::from_secs(10);

pub struct Lasting<'a> {
    /// It reaches nothing itself, and routers are made from it.
    pattern: Router<'a>,
    current: Mutex<Arc<Router<'a>>>,
}

impl<'a> Lasting<'a> {
    /// Prints the `status::` lines.
    pub fn new(router: Router<'a>) -> Result<Self, Failure> {
        // A server with nobody to tell still serves.
        let _ = io::stdout().write_all(router.statuses()?.as_bytes());
        Ok(Lasting { pattern: router.unreached(), current: Mutex::new(Arc::new(router)) })
    }

    /// The router in use, or a new one if that `is_spent`.
    fn router(&self, is_spent: impl Fn(&Router) -> bool) -> Arc<Router<'a>> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if is_spent(&current) {
            *current = Arc::new(self.pattern.unreached());
        }
        Arc::clone(&current)
    }
}

impl Router<'_> {
    fn unreached(&self) -> Self {
        Router::new(self.plan, self.flows, self.local, self.substitute, self.flags, self.style)
    }
}

impl Executor for Lasting<'_> {
    fn run(
        &self,
        step: usize,
        arguments: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure> {
        let Some(device) = self.device(step) else {
            return self.pattern.local.run(step, arguments, threads);
        };
        let is_overdue = |since: &Instant| since.elapsed() > ABSENCE;
        let router = self.router(|router| router.first_absence.get().is_some_and(is_overdue));
        let was_reached = router.reached[device].get().is_some();
        match router.run(step, arguments, threads) {
            // What was learned of the device is out of date, and a flow can safely run twice.
            Err(Failure::Device(_)) if was_reached => {
                self.router(|_| true).run(step, arguments, threads)
            }
            outcome => outcome,
        }
    }

    fn device(&self, step: usize) -> Option<usize> {
        self.pattern.device(step)
    }
}
