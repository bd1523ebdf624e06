//! A worker that has been reached.

use mnc_bark_wire::protocol::Status;

pub trait Worker: Send {
    /// Sends the bytes of a job, and gives those of its reply, or why there is none. A right
    /// reply has at most `reply_bytes`.
    fn exchange(&mut self, job: Vec<u8>, reply_bytes: usize) -> Result<Vec<u8>, String>;
}

pub struct Link {
    /// As a sentence names it: "the local VM".
    pub name: String,
    pub status: Status,
    pub worker: Box<dyn Worker>,
}

/// What a reply may have beyond the right size, so that an error or a wrong shape can be told.
pub const SPARE_REPLY_BYTES: usize = 64 << 10;

/// A worker's own text, made safe for one line of a terminal.
pub fn printable(text: &str) -> String {
    const MOST_CHARACTERS: usize = 400;
    let letters = text.chars().take(MOST_CHARACTERS);
    letters.map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
