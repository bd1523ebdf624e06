//! What a finished fit gives: its model, its loss, and what may have gone wrong.

use mnc_ml::{Algorithm, MAGIC, VERSION};

use crate::builder::Builder;
use crate::value::Value;

pub struct Outcome<'b> {
    pub model: Value<'b>,
    /// Both are at the square of the program's scale.
    pub loss: Value<'b>,
    pub loss_before: Value<'b>,
    /// Causes before their effects: a flag of shape `[1]`, and words that follow the fit's name.
    pub faults: Vec<(Value<'b>, String)>,
}

/// The slots of a model's header that a fit chooses.
pub struct Header {
    pub algorithm: Algorithm,
    pub features: i32,
    pub outputs: i32,
    pub flags: i32,
}

impl Header {
    /// The descriptor whose payload is these tensors, each given with its count of elements.
    pub fn model<'b>(self, flow: &'b Builder, payload: &[(Value<'b>, i32)]) -> Value<'b> {
        let Header { algorithm, features, outputs, flags } = self;
        let length = payload.iter().map(|&(_, length)| length).sum();
        let header =
            [MAGIC, VERSION, algorithm as i32, flow.places(), features, outputs, flags, length];
        let append = |model: Value<'b>, &(part, length): &(Value<'b>, i32)| {
            model.over(part.flattened(length))
        };
        payload.iter().fold(flow.vector(&header), append)
    }
}
