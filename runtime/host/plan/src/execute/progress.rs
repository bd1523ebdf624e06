//! Shows on a terminal how far the repeated steps of a long run have come.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use mnc_graph::Step;

/// A run shorter than this shows nothing.
const FIRST_SHOWING: Duration = Duration::from_millis(500);
const BETWEEN_SHOWINGS: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// `None` if there is nothing to count, or nobody to see it.
pub struct Progress(Option<Mutex<Tally>>);

struct Tally {
    begun: u64,
    total: u64,
    next_showing: Instant,
    has_shown: bool,
}

impl Progress {
    pub fn new<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let total = steps.filter(|step| is_counted(step)).map(|step| u64::from(step.passes)).sum();
        let tally = || Tally {
            begun: 0,
            total,
            next_showing: Instant::now() + FIRST_SHOWING,
            has_shown: false,
        };
        Progress((total > 0 && io::stderr().is_terminal()).then(|| Mutex::new(tally())))
    }

    /// Notes that a pass of the step begins.
    pub fn advance(&self, step: &Step) {
        let Some(tally) = self.0.as_ref().filter(|_| is_counted(step)) else { return };
        let mut tally = tally.lock().unwrap_or_else(PoisonError::into_inner);
        tally.begun += 1;
        if Instant::now() >= tally.next_showing {
            (tally.next_showing, tally.has_shown) = (Instant::now() + BETWEEN_SHOWINGS, true);
            let Tally { begun, total, .. } = *tally;
            let _ = write!(io::stderr(), "{CLEAR_LINE}{}: round {begun} of {total}", step.name);
        }
    }
}

/// An audit seldom runs.
fn is_counted(step: &Step) -> bool {
    step.passes > 1 && !step.is_audit
}

impl Drop for Tally {
    fn drop(&mut self) {
        if self.has_shown {
            let _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
