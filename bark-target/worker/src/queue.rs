//! The jobs that wait for the one executor, and the results that wait for their readers.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use mnc_bark_wire::protocol::{Progress, State, Status};
use mnc_bark_wire::{Code, Fault};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::Machine;
use crate::checked::Checked;

/// The jobs that may be arriving, waiting or running.
const CAPACITY: usize = 4;
/// Past this many unread results, or the memory limit, the oldest expire early.
const MOST_RESULTS: usize = 1024;

/// A place in the queue, which a job takes before its bytes are read.
pub type Seat = OwnedSemaphorePermit;

pub struct Queue {
    pub machine: Machine,
    pub requests: AtomicU64,
    started: Instant,
    result_lifetime: Duration,
    seats: Arc<Semaphore>,
    next_id: AtomicU64,
    entries: Mutex<BTreeMap<u64, Entry>>,
    changed: Notify,
    waiting: mpsc::Sender<Waiting>,
}

struct Entry {
    has_started: bool,
    is_cancelled: Arc<AtomicBool>,
    /// With the time at which the job ended.
    outcome: Option<(Result<Vec<u8>, Fault>, Instant)>,
}

struct Waiting {
    id: u64,
    job: Checked,
    seat: Seat,
    description: String,
}

fn log(id: u64, description: &str, outcome: &str) {
    let _ = io::stderr().write_all(format!("job {id}: {description}: {outcome}\n").as_bytes());
}

fn unknown(id: u64) -> Fault {
    Code::NoSuchJob.because(format_args!("job {id} is unknown, was read or has expired"))
}

impl Queue {
    pub fn start(machine: Machine, result_lifetime: Duration) -> io::Result<Arc<Queue>> {
        let (waiting, jobs) = mpsc::channel();
        let (requests, next_id, entries, changed) = Default::default();
        let (started, seats) = (Instant::now(), Arc::new(Semaphore::new(CAPACITY)));
        let queue = Arc::new(Queue {
            machine,
            requests,
            started,
            result_lifetime,
            seats,
            next_id,
            entries,
            changed,
            waiting,
        });
        let executor = Arc::clone(&queue);
        thread::Builder::new().spawn(move || {
            loop {
                match jobs.recv_timeout(result_lifetime) {
                    Ok(job) => executor.execute(job),
                    Err(_) => executor.expire(),
                }
            }
        })?;
        Ok(queue)
    }

    pub fn status(&self) -> Status {
        Status {
            uptime_s: self.started.elapsed().as_secs(),
            requests: self.requests.load(Ordering::Relaxed),
            jobs_running: CAPACITY - self.seats.available_permits(),
            jobs_capacity: CAPACITY,
            ..self.machine.status()
        }
    }

    pub fn free_seat(&self) -> Result<Seat, Fault> {
        let seat = Arc::clone(&self.seats).try_acquire_owned();
        seat.map_err(|_| Code::Busy.because(format_args!("{CAPACITY} jobs are under way")))
    }

    pub async fn next_seat(&self) -> Seat {
        Arc::clone(&self.seats).acquire_owned().await.expect("the seats are never closed")
    }

    /// Checks a job, and gives its id.
    pub fn submit(&self, seat: Seat, bytes: &[u8], sender: &str) -> Result<u64, Fault> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed) + 1;
        let description = format!("{} bytes from {sender}", bytes.len());
        let job = self.machine.check(bytes);
        let job = job.inspect_err(|fault| log(id, &description, &fault.to_string()))?;
        let entry = Entry { has_started: false, is_cancelled: Arc::default(), outcome: None };
        self.entries().insert(id, entry);
        let sent = self.waiting.send(Waiting { id, job, seat, description });
        sent.map(|()| id).map_err(|_| Code::ExecFailed.because("the executor has stopped"))
    }

    /// Waits for a job's result. If the caller stops waiting, the job is cancelled.
    pub async fn outcome(&self, id: u64) -> Result<Vec<u8>, Fault> {
        struct Abandon<'a>(&'a Queue, u64);

        impl Drop for Abandon<'_> {
            fn drop(&mut self) {
                let _ = self.0.cancel(self.1);
            }
        }

        let _unless_taken = Abandon(self, id);
        self.ended(id).await;
        self.take(id)
    }

    pub async fn ended(&self, id: u64) {
        loop {
            let changed = self.changed.notified();
            if self.entries().get(&id).is_none_or(|entry| entry.outcome.is_some()) {
                return;
            }
            changed.await;
        }
    }

    pub fn progress(&self, id: u64) -> Result<Progress, Fault> {
        self.expire();
        let entries = self.entries();
        let entry = entries.get(&id).ok_or_else(|| unknown(id))?;
        let (state, fault) = match &entry.outcome {
            _ if entry.is_cancelled.load(Ordering::Relaxed) => (State::Cancelled, None),
            Some((Ok(_), _)) => (State::Done, None),
            Some((Err(fault), _)) => (State::Error, Some(fault.clone())),
            None if entry.has_started => (State::Running, None),
            None => (State::Queued, None),
        };
        let (code, detail) = fault.map(|fault| (fault.error, fault.detail)).unwrap_or_default();
        Ok(Progress { job: id, state, code, detail })
    }

    /// A result can be read once.
    pub fn take(&self, id: u64) -> Result<Vec<u8>, Fault> {
        self.expire();
        let mut entries = self.entries();
        let outcome = entries.get_mut(&id).ok_or_else(|| unknown(id))?.outcome.take();
        let (outcome, _) =
            outcome.ok_or_else(|| Code::NotReady.because("the job has not ended"))?;
        entries.remove(&id);
        outcome
    }

    /// A running job stops before its next instruction. One that has ended stays as it is.
    pub fn cancel(&self, id: u64) -> Result<(), Fault> {
        let entries = self.entries();
        let entry = entries.get(&id).ok_or_else(|| unknown(id))?;
        entry.is_cancelled.fetch_or(entry.outcome.is_none(), Ordering::Relaxed);
        Ok(())
    }

    fn execute(&self, Waiting { id, job, seat, description }: Waiting) {
        let mut is_cancelled = Arc::default();
        self.entries().entry(id).and_modify(|entry| {
            entry.has_started = true;
            is_cancelled = Arc::clone(&entry.is_cancelled);
        });
        let (start, ops) = (Instant::now(), job.ops().count());
        // A bug in one job must not leave every later one waiting.
        let outcome =
            panic::catch_unwind(AssertUnwindSafe(|| self.machine.run(job, &is_cancelled)))
                .unwrap_or_else(|_| Err(Code::ExecFailed.because("this is a bug in mnc")));
        let milliseconds = start.elapsed().as_secs_f64() * 1e3;
        let verdict = match &outcome {
            Ok(reply) => {
                format!("{ops} ops done in {milliseconds:.2} ms, {} bytes out", reply.len())
            }
            Err(fault) => fault.to_string(),
        };
        log(id, &description, &verdict);
        drop(seat);
        self.entries()
            .entry(id)
            .and_modify(|entry| entry.outcome = Some((outcome, Instant::now())));
        self.expire();
        self.changed.notify_waiters();
    }

    fn expire(&self) {
        let mut entries = self.entries();
        let size = |entry: &Entry| match &entry.outcome {
            Some((Ok(reply), _)) => reply.len() as u64,
            _ => 0,
        };
        let (mut count, mut bytes) = (entries.len(), entries.values().map(size).sum::<u64>());
        entries.retain(|_, entry| {
            let Some((_, ended)) = entry.outcome else { return true };
            let is_crowded = count > MOST_RESULTS || bytes > self.machine.limits.memory;
            let expires = is_crowded || ended.elapsed() >= self.result_lifetime;
            if expires {
                (count, bytes) = (count - 1, bytes - size(entry));
            }
            !expires
        });
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<u64, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
