//! Why a command failed, sorted by whose fault it is.

use std::fmt;

/// Each message is complete but for a leading `error:`, and may span lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The program or its data is refused.
    Refused(String),
    /// A worker could not be used, or gave no right answer.
    Device(String),
    /// Bad usage, or a missing outside tool.
    Usage(String),
    /// A valid program that the target cannot run.
    Unsupported(String),
    /// Verification found a mismatch.
    Mismatch(String),
    /// A bug of mnc's own.
    Internal(String),
}

impl Failure {
    pub fn append(&mut self, more: &str) {
        let (Failure::Refused(message)
        | Failure::Device(message)
        | Failure::Usage(message)
        | Failure::Unsupported(message)
        | Failure::Mismatch(message)
        | Failure::Internal(message)) = self;
        message.push_str(more);
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Failure::Refused(_) | Failure::Device(_) => 1,
            Failure::Usage(_) => 2,
            Failure::Unsupported(_) => 3,
            Failure::Mismatch(_) | Failure::Internal(_) => 4,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Refused(message)
            | Failure::Device(message)
            | Failure::Usage(message)
            | Failure::Unsupported(message)
            | Failure::Mismatch(message) => f.write_str(message),
            Failure::Internal(message) => write!(f, "this is a bug in mnc: {message}"),
        }
    }
}

impl std::error::Error for Failure {}
