//! Counts the requests, and knows when the server is to stop.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;

pub struct Lifetime {
    requests: AtomicU64,
    most_requests: u64,
    is_stopping: watch::Sender<bool>,
}

impl Lifetime {
    pub fn new(most_requests: Option<u64>) -> Self {
        let (most_requests, is_stopping) =
            (most_requests.unwrap_or(u64::MAX), watch::channel(false).0);
        Lifetime { requests: AtomicU64::new(0), most_requests, is_stopping }
    }

    /// Gives the number of a new request, unless it is one too many.
    pub fn admit(&self) -> Option<u64> {
        let number = self.requests.fetch_add(1, Ordering::Relaxed) + 1;
        if number == self.most_requests {
            self.stop();
        }
        (number <= self.most_requests).then_some(number)
    }

    pub fn stop(&self) {
        self.is_stopping.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        *self.is_stopping.borrow()
    }

    pub async fn stopping(&self) {
        // The only failure is a sender that has gone, and this holds the sender.
        let _ = self.is_stopping.subscribe().wait_for(|&is_stopping| is_stopping).await;
    }
}
