//! Receives a request's body, within the limits on its size, its pace and all bodies together.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use tokio::time::{Instant, timeout_at};

use crate::reply::Refusal;

/// A body may fall behind this many bytes a second by the server's patience, and no more.
const SLOWEST_PACE: u32 = 4096;
/// All the bodies in memory may together have as much as this many of the largest.
const LARGEST_BODIES_HELD: usize = 4;
/// A low `--max-body` must not turn away many small requests.
const LEAST_ROOM: usize = 64 << 20;

pub struct Bodies {
    most_bytes: usize,
    patience: Duration,
    room: AtomicUsize,
}

/// The room that one body takes, which is given back when its request is answered.
pub struct Share<'a> {
    room: &'a AtomicUsize,
    bytes: usize,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.room.fetch_add(self.bytes, Relaxed);
    }
}

impl Bodies {
    pub fn new(most_bytes: usize, patience: Duration) -> Self {
        let room = most_bytes.saturating_mul(LARGEST_BODIES_HELD).max(LEAST_ROOM);
        Bodies { most_bytes, patience, room: room.into() }
    }

    pub async fn receive(&self, mut body: Incoming) -> Result<(Vec<u8>, Share<'_>), Refusal> {
        let (mut bytes, mut share) = (Vec::new(), Share { room: &self.room, bytes: 0 });
        let mut deadline = Instant::now() + self.patience;
        // The announced length is enough to refuse a body, before any of it has come.
        while body.size_hint().lower().saturating_add(bytes.len() as u64) <= self.most_bytes as u64
        {
            let frame = timeout_at(deadline, body.frame()).await.map_err(|_| {
                Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")
            })?;
            let Some(frame) = frame else { return Ok((bytes, share)) };
            let frame = frame.map_err(|_| Refusal::bad("the body is cut short or malformed"))?;
            let data = frame.into_data().unwrap_or_default();
            let take = |room: usize| room.checked_sub(data.len());
            if bytes.try_reserve(data.len()).is_err()
                || self.room.fetch_update(Relaxed, Relaxed, take).is_err()
            {
                let reason = "the server holds too many large bodies; try again";
                return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, reason));
            }
            share.bytes += data.len();
            bytes.extend_from_slice(&data);
            let earned = Duration::from_secs(data.len() as u64) / SLOWEST_PACE;
            deadline = (deadline + earned).min(Instant::now() + self.patience);
        }
        let reason = format!("the body passes the limit of {} bytes (--max-body)", self.most_bytes);
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason))
    }
}
