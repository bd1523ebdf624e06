//! What `--shape`, `--range` and the source's declarations say about a value.

use std::fmt;

use mnc_ops::shape::{Shown, UNKNOWN, admits};
use serde::{Deserialize, Serialize};

use crate::{Failure, Tensor};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Promise {
    /// A dimension may be [`UNKNOWN`].
    pub shape: Option<Vec<i64>>,
    /// Inclusive bounds on the stored integers.
    pub range: Option<(i32, i32)>,
    /// If the source declares it, the [excerpts](crate::Place::excerpt) that show where.
    pub declaration: Option<String>,
}

impl Promise {
    /// What holds of a value that keeps both, or `None` if no value could. The declaration is this one's.
    pub fn and(&self, other: &Promise) -> Option<Promise> {
        let shape = match (&self.shape, &other.shape) {
            (Some(left), Some(right)) => {
                let known = |(&left, &right)| if left == UNKNOWN { right } else { left };
                Some(admits(left, right).then(|| left.iter().zip(right).map(known).collect())?)
            }
            (left, right) => left.clone().or(right.clone()),
        };
        let range = match (self.range, other.range) {
            (Some(left), Some(right)) => {
                let (low, high) = (left.0.max(right.0), left.1.min(right.1));
                Some((low <= high).then_some((low, high))?)
            }
            (left, right) => left.or(right),
        };
        Some(Promise { shape, range, declaration: self.declaration.clone() })
    }

    /// Refuses a value of the input `name` that breaks the promise.
    pub fn check(&self, name: &str, value: &Tensor) -> Result<(), Failure> {
        self.check_as(format_args!("the input '{name}'"), value)
    }

    /// The same, for a value that these words describe.
    pub fn check_as(&self, subject: fmt::Arguments, value: &Tensor) -> Result<(), Failure> {
        let Some(breach) = self.broken_by(value) else { return Ok(()) };
        let excerpts = self.declaration.iter().map(|excerpt| format!("\n{excerpt}"));
        Err(Failure::Refused(format!("{subject} {breach}{}", String::from_iter(excerpts))))
    }

    /// Says how the value breaks the promise, in words that follow the input's name.
    pub fn broken_by(&self, value: &Tensor) -> Option<String> {
        let [of_shape, of_range] = match self.declaration {
            Some(_) => ["must have shape", "must lie in"],
            None => ["--shape promised", "--range promised"],
        };
        if let Some(promised) = self.shape.as_ref().filter(|shape| !admits(shape, value.shape())) {
            let (found, promised) = (Shown(value.shape()), Shown(promised));
            return Some(format!("has shape {found}, but {of_shape} {promised}"));
        }
        let (low, high) = self.range?;
        let element = value.data().iter().position(|stored| !(low..=high).contains(stored))?;
        let stored = value.data()[element];
        Some(format!("holds {stored} at element {element}, but {of_range} {low}..{high}"))
    }
}

/// As in `[?x64] in 0..16`.
impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.shape.iter().map(|shape| Shown(shape).to_string());
        let range = self.range.map(|(low, high)| format!("in {low}..{high}"));
        f.write_str(&Vec::from_iter(shape.chain(range)).join(" "))
    }
}
