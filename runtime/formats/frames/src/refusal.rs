//! Why a verb or a projection failed, in words for two readers.

/// A bare `String` counts as quoting the data, so a new message cannot leak by oversight.
#[derive(Debug)]
pub struct Refusal {
    /// May quote cells, counts and the names of columns.
    pub in_full: String,
    /// Has only types and the program's own words, for a reader who may not see the frame.
    pub discreetly: String,
}

impl From<String> for Refusal {
    fn from(in_full: String) -> Self {
        Refusal::new(in_full, "the data is refused")
    }
}

impl Refusal {
    pub(crate) fn new(in_full: String, discreetly: impl Into<String>) -> Self {
        Refusal { in_full, discreetly: discreetly.into() }
    }

    /// For a sentence that tells nothing of the data.
    pub(crate) fn open(sentence: String) -> Self {
        Refusal::new(sentence.clone(), sentence)
    }

    pub(crate) fn after(self, start: &str) -> Self {
        Refusal::new(format!("{start}{}", self.in_full), format!("{start}{}", self.discreetly))
    }
}
