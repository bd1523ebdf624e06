//! The threads, which take turns at driving the connections and running the program.
//!
//! Waking another thread takes longer than a small flow does. So the thread at the desk, which
//! drives every connection, gets up to run a job itself, and is usually back before it is missed.
//! If it is not, a thread that stands by takes the desk. There is one thread more than there may be
//! runs, so the desk is never empty for long.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::reply::{Refusal, Response};
use crate::run::{Job, Program};

/// As much as the main thread of a batch run has.
const STACK_BYTES: usize = 8 << 20;
/// A desk that stays empty from one glance to the next is taken.
const GLANCE: Duration = Duration::from_millis(1);
/// After a run longer than this, the next is expected to be worth waking a thread for.
const QUICK: Duration = Duration::from_micros(250);

type Order = (Job, oneshot::Sender<Response>);

/// Each connection has at most one job here. The threads end when this is dropped.
pub struct Queue(mpsc::UnboundedSender<Order>);

/// The right to drive the connections, and to take their jobs.
pub struct Desk(mpsc::UnboundedReceiver<Order>);

pub fn queue() -> (Queue, Desk) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (Queue(sender), Desk(receiver))
}

impl Queue {
    pub async fn run(&self, job: Job) -> Result<Response, Refusal> {
        let (client, response) = oneshot::channel();
        // A job that is not taken drops `client`, as one that panics does.
        let _ = self.0.send((job, client));
        response.await.map_err(|_| Refusal::failed("this is a bug in mnc: the run panicked"))
    }
}

struct Workers<'a> {
    runtime: &'a Runtime,
    program: &'a Program<'a>,
    runs: Semaphore,
    /// Held by the one thread that stands by. The other idle ones wait for it.
    standing_by: Mutex<()>,
    room: Mutex<Room>,
    called: Condvar,
}

#[derive(Default)]
struct Room {
    empty_desk: Option<Desk>,
    /// Whether the desk has been left since the last glance.
    was_left: bool,
    /// An idle server takes no glances.
    is_asleep: bool,
    was_slow: bool,
    is_closed: bool,
}

/// Drives the runtime's tasks and runs their jobs, at most `runs` at once, until the queue is gone.
pub fn work(runtime: &Runtime, desk: Desk, program: &Program, runs: usize) -> io::Result<()> {
    let (standing_by, room, called) = Default::default();
    let workers =
        Workers { runtime, program, runs: Semaphore::new(runs), standing_by, room, called };
    thread::scope(|scope| {
        let start = |_| {
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, || workers.take_turns()).map(drop)
        };
        let started = (0..=runs).try_for_each(start);
        let mut room = workers.room();
        (room.is_closed, room.empty_desk) = (started.is_err(), started.is_ok().then_some(desk));
        workers.called.notify_one();
        started
    })
}

impl Workers<'_> {
    fn take_turns(&self) {
        let mut seat = self.stand_by();
        while let Some(mut desk) = seat {
            let next = async { Some((self.runs.acquire().await.ok()?, desk.0.recv().await?)) };
            let Some((permit, (job, client))) = self.runtime.block_on(next) else {
                self.room().is_closed = true;
                return self.called.notify_one();
            };
            self.leave(desk);
            let start = Instant::now();
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.program.run(job)));
            seat = self.come_back(start.elapsed());
            let deliver = move || {
                // The client may have left since.
                let _ = outcome.map(|outcome| client.send(outcome.unwrap_or_else(Response::from)));
                drop(permit);
            };
            if seat.is_some() {
                // From inside the runtime, waking a task takes no system call.
                self.runtime.block_on(async { deliver() });
            } else {
                deliver();
                seat = self.stand_by();
            }
        }
    }

    fn leave(&self, desk: Desk) {
        let mut room = self.room();
        (room.empty_desk, room.was_left) = (Some(desk), true);
        if std::mem::take(&mut room.is_asleep) || room.was_slow {
            drop(room);
            self.called.notify_one();
        }
    }

    fn come_back(&self, absence: Duration) -> Option<Desk> {
        let mut room = self.room();
        room.was_slow = absence > QUICK;
        room.empty_desk.take()
    }

    /// Waits until the desk is free to take, or the server has stopped.
    fn stand_by(&self) -> Option<Desk> {
        let _turn = self.standing_by.lock();
        let mut room = self.room();
        while !room.is_closed {
            let was_left = std::mem::take(&mut room.was_left);
            if room.empty_desk.is_some() && (room.was_slow || !was_left) {
                break;
            }
            room.is_asleep = !was_left;
            let pause = if room.is_asleep { Duration::MAX } else { GLANCE };
            (room, _) =
                self.called.wait_timeout(room, pause).unwrap_or_else(PoisonError::into_inner);
        }
        room.empty_desk.take()
    }

    fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
