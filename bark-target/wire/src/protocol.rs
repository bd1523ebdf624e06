//! The names and JSON messages of HTTP and discovery, and the frames of the local socket.

use std::env;
use std::path::PathBuf;

use mnc_ops::OpKind;
use serde::{Deserialize, Serialize};

use crate::Abi;

pub const VERSION: u32 = 1;
pub const VERSION_HEADER: &str = "x-maned-proto";
/// Some deployed workers read only the second.
pub const TOKEN_HEADERS: [&str; 2] = ["x-maned-token", "x-caramel-token"];
pub const JOB_TYPE: &str = "application/x-maned-mnpk";
pub const REPLY_TYPE: &str = "application/x-maned-mnrs";
pub const JSON_TYPE: &str = "application/json";

pub const DISCOVERY_PORT: u16 = 4781;
/// Only the second is published. The first is what the language's new name suggests.
pub const PROBES: [&str; 2] = ["MANED? v1", "CARAMEL? v1"];

/// The reply to `GET /api/status`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub proto: u32,
    pub alias: String,
    pub kind: String,
    pub uptime_s: u64,
    pub requests: u64,
    pub jobs_running: usize,
    pub jobs_capacity: usize,
    pub ops: Vec<String>,
    pub max_payload: usize,
    pub ir: Option<u32>,
    pub rf_slots: Option<usize>,
    /// The newest version of mnc's wide encoding that the worker reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mnc_wide: Option<u32>,
}

impl Status {
    /// `ir` is no guide, since only v1's layout is published.
    pub fn widest_abi(&self) -> Abi {
        if self.mnc_wide.is_some_and(|version| version >= 1) { Abi::Wide } else { Abi::V1 }
    }

    /// `ops` lists those of v1. The wide encoding brings its others with it.
    pub fn offers(&self, kind: OpKind, abi: Abi) -> bool {
        let is_listed = || self.ops.iter().any(|name| OpKind::named(name) == Some(kind));
        abi.has(kind) && (!Abi::V1.has(kind) || is_listed())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub token: String,
    #[serde(default)]
    pub alias: String,
}

/// The reply to an asynchronous `POST /api/execute`, and to `GET /api/job`.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub job: u64,
    pub state: State,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub code: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Queued,
    Running,
    Done,
    Error,
    Cancelled,
}

/// The answer to a probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcement {
    pub proto: u32,
    pub alias: String,
    pub kind: String,
    pub ip: String,
    pub port: u16,
    pub ops: Vec<String>,
    pub max_payload: usize,
    pub busy: bool,
}

/// Where the resident VM listens.
pub fn socket_path() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".maned/bark-vm.sock"))
}

/// What a frame on the local socket carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    Status,
    Job,
    Reply,
    Fault,
}

impl Frame {
    const TAGS: [(Frame, [u8; 4]); 4] = [
        (Frame::Status, *b"HELO"),
        (Frame::Job, *b"MNPK"),
        (Frame::Reply, *b"MNRS"),
        (Frame::Fault, *b"ERRJ"),
    ];

    /// `None` if the payload is too long for a frame.
    pub fn header(self, payload: &[u8]) -> Option<Vec<u8>> {
        let length = u32::try_from(payload.len()).ok()?;
        Some([Frame::TAGS[self as usize].1, length.to_le_bytes()].concat())
    }

    /// The kind of frame, and the length of its payload.
    pub fn parse([a, b, c, d, length @ ..]: [u8; 8]) -> Option<(Frame, usize)> {
        let (frame, _) = Frame::TAGS.into_iter().find(|(_, tag)| *tag == [a, b, c, d])?;
        Some((frame, u32::from_le_bytes(length) as usize))
    }
}

pub fn json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message has only text keys")
}
