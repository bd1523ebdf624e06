//! A kernel's one pointer argument leads to 64-bit words: these, then its buffers, then its words.

pub const CONTEXT: usize = 0;
/// Freestanding code has no context, and notes a refusal in its place.
pub const HAS_REFUSED: usize = CONTEXT;
pub const LEVEL: usize = 1;
/// The value that a refusal is about.
pub const VALUE: usize = 2;
/// Threads merge a reduction of a whole tensor here, and count the items that they did.
pub const TOTAL: usize = 3;
pub const DONE: usize = 4;
pub const LENGTH: usize = 5;
