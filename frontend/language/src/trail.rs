//! Where something is written, and the chain of calls that leads there.

/// A range of bytes in the text of all a program's files, so it tells the file too.
pub type Span = chumsky::span::SimpleSpan<u32>;

/// Calls may nest to any depth, and a message shows this many.
const KEPT: usize = 8;

/// Keeps the outermost call and the innermost ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trail {
    /// The start and the end of each callee's name, the outermost first.
    calls: [(u32, u32); KEPT],
    depth: u32,
}

impl Trail {
    /// The trail within a flow that is called here.
    #[must_use]
    pub fn entering(mut self, call: Span) -> Trail {
        if self.depth as usize >= KEPT {
            self.calls.copy_within(2.., 1);
        }
        self.calls[(self.depth as usize).min(KEPT - 1)] = (call.start, call.end);
        Trail { depth: self.depth + 1, ..self }
    }

    /// The innermost first.
    pub fn calls(&self) -> impl Iterator<Item = Span> {
        let kept = self.calls.iter().take(self.depth as usize);
        kept.rev().map(|&(start, end)| (start..end).into())
    }

    /// How many calls are missing before the last of [`calls`](Self::calls).
    pub fn omitted(&self) -> usize {
        (self.depth as usize).saturating_sub(KEPT)
    }
}
