//! What a finished fit gives: its model, its loss, and what may have gone wrong.

use mnc_descriptors::model::{Algorithm, MAGIC, VERSION};

use crate::builder::{Builder, Value};

/// A flag that holds if any element is not 0, and words that follow the fit's name.
pub type Finding<'b> = (Value<'b>, String);

pub struct Outcome<'b> {
    pub model: Value<'b>,
    /// Both are at the square of the program's scale. `i32::MAX` stands for one that does not fit.
    pub loss: Value<'b>,
    pub loss_before: Value<'b>,
    /// What a sweep gives as the loss after a fault. That of any sound fit is better.
    pub losing_loss: Value<'b>,
    /// Each leaves the fit without a model. Causes come before their effects.
    pub faults: Vec<Finding<'b>>,
    pub stall: Finding<'b>,
}

/// A key's value in a message, both as it is stored and as the real number.
pub fn shown(flow: &Builder, stored: i32) -> String {
    let (unit, places) = (flow.unit(), flow.places() as usize);
    match places {
        0 => format!("now {stored}"),
        _ => format!("now {stored}, that is {}.{:0places$}", stored / unit, stored % unit),
    }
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
