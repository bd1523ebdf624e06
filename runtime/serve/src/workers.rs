//! The threads that run the program, and their one queue.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{Builder, Scope};

use tokio::sync::oneshot;

use crate::reply::{Refusal, Response};
use crate::run::{Job, Program};

/// As much as the main thread of a batch run has.
const STACK_BYTES: usize = 8 << 20;

/// The threads end when this is dropped. Each connection has at most one job in the queue.
pub struct Workers(mpsc::Sender<(Job, oneshot::Sender<Response>)>);

impl Workers {
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        program: &'scope Program,
        count: usize,
    ) -> io::Result<Self> {
        let (sender, queue) = mpsc::channel::<(Job, oneshot::Sender<Response>)>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..count {
            let queue = Arc::clone(&queue);
            let next = move || queue.lock().ok()?.recv().ok();
            Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                while let Some((job, client)) = next() {
                    if !client.is_closed()
                        && let Ok(outcome) =
                            panic::catch_unwind(AssertUnwindSafe(|| program.run(job)))
                    {
                        // The client may have left since.
                        let _ = client.send(outcome.unwrap_or_else(Response::from));
                    }
                }
            })?;
        }
        Ok(Workers(sender))
    }

    pub async fn run(&self, job: Job) -> Result<Response, Refusal> {
        let (client, response) = oneshot::channel();
        // A job that is not taken drops `client`, as one that panics does.
        let _ = self.0.send((job, client));
        response.await.map_err(|_| Refusal::failed("this is a bug in mnc: the run panicked"))
    }
}
