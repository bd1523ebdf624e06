//! What an `in::` line declares.

use std::sync::Arc;

use mnc_graph::Tensor;

use crate::routine::{Construct, Routine};
use crate::syntax::Word;

pub struct DeclaredInput {
    pub name: Word,
    pub value: Initial,
}

pub enum Initial {
    Literal(Arc<Tensor>),
    Constructor(Box<Routine>),
    Csv { path: Option<String>, selector: String },
    Unsupported(Construct),
}
