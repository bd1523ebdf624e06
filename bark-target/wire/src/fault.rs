//! Why a worker refuses a request.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    ProtoVersion,
    BadEnvelope,
    AuthFailed,
    AuthRequired,
    NoSuchJob,
    NotFound,
    NotReady,
    TooLarge,
    UnsupportedOp,
    ShapeMismatch,
    ExecFailed,
    Busy,
}

impl Code {
    /// The HTTP status, and the name in the body.
    pub fn spelling(self) -> (u16, &'static str) {
        match self {
            Code::ProtoVersion => (400, "PROTO_VERSION"),
            Code::BadEnvelope => (400, "BAD_ENVELOPE"),
            Code::AuthFailed => (401, "AUTH_FAILED"),
            Code::AuthRequired => (401, "AUTH_REQUIRED"),
            Code::NoSuchJob => (404, "NO_SUCH_JOB"),
            Code::NotFound => (404, "NOT_FOUND"),
            Code::NotReady => (409, "NOT_READY"),
            Code::TooLarge => (413, "TOO_LARGE"),
            Code::UnsupportedOp => (422, "UNSUPPORTED_OP"),
            Code::ShapeMismatch => (422, "SHAPE_MISMATCH"),
            Code::ExecFailed => (500, "EXEC_FAILED"),
            Code::Busy => (503, "BUSY"),
        }
    }

    pub fn because(self, detail: impl fmt::Display) -> Fault {
        let (status, name) = self.spelling();
        Fault { error: name.into(), detail: detail.to_string(), status }
    }
}

/// The body of an error reply. A foreign worker may use names that [`Code`] lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub error: String,
    #[serde(default)]
    pub detail: String,
    /// The HTTP status that goes with it.
    #[serde(skip)]
    pub status: u16,
}

impl Fault {
    pub fn is(&self, code: Code) -> bool {
        self.error == code.spelling().1
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joint = if self.detail.is_empty() { "" } else { ": " };
        write!(f, "{}{joint}{}", self.error, self.detail)
    }
}
