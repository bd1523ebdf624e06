//! The program's fixed-point scale, and what becomes of a result that does not fit.

use serde::{Deserialize, Serialize};

/// The three `mnd::` directives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scale {
    /// `quantres`, in 0..=9.
    pub places: u32,
    /// `quantmin` in stored units, saturated to int64.
    pub lowest: i64,
    /// `quantmax` in stored units, saturated to int64.
    pub highest: i64,
}

impl Scale {
    /// The stored integer that stands for 1.
    pub fn unit(self) -> i64 {
        10_i64.pow(self.places)
    }

    /// The bounds of [`Overflow::Saturate`]: the declared range within int32, lowest first.
    pub fn saturation_bounds(self) -> (i32, i32) {
        let narrow = |bound: i64| bound.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        (narrow(self.lowest), narrow(self.highest.max(self.lowest)))
    }
}

/// What is done with the exact value of each result element of each op.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Overflow {
    /// Wrap to int32, as the language does.
    #[default]
    Wrap,
    /// Refuse the run at the first one outside int32.
    Trap,
    /// Clamp to the declared range.
    Saturate,
}
