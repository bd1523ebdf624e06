//! What the `in::`, `out::`, `frame::`, `profile::` and `tensor::` lines declare.

use mnc_graph::{Action, Format, Frame, Source};

use crate::routine::Routine;
use crate::syntax::Word;

pub struct DeclaredInput {
    pub name: Word,
    pub value: Initial,
}

pub enum Initial {
    /// The host finds the value, with no flow.
    Loaded(Format, Option<Source>),
    Constructor(Box<Routine>),
}

impl From<Source> for Initial {
    fn from(source: Source) -> Self {
        Initial::Loaded(Format::CSV, Some(source))
    }
}

/// Every list is in source order.
#[derive(Default)]
pub struct Data {
    pub actions: Vec<Action>,
    pub frames: Vec<Frame>,
    pub outputs: Vec<DeclaredOutput>,
    /// Each name once.
    pub profiles: Vec<String>,
}

pub struct DeclaredOutput {
    pub name: String,
    /// A position in [`Data::frames`], if it writes a frame.
    pub frame: Option<usize>,
    pub format: Format,
    pub path: String,
}
