//! The program's fixed-point scale, and what becomes of a result that does not fit.

use mnc_ops::Overflow;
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

/// What the frontend knows of the decimal places of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Decimals {
    #[default]
    Unknown,
    /// Whole literals, and what is made of them alone. As a factor they change no places, and in a
    /// sum they are stored integers at the other side's.
    Any,
    /// The stored integer `n` stands for `n / 10^places`.
    Known(i32),
}

impl Scale {
    /// The stored integer that stands for 1.
    pub fn unit(self) -> i64 {
        10_i64.pow(self.places)
    }

    /// Clamps to the declared range within int32.
    pub fn saturation(self) -> Overflow {
        let narrow = |bound: i64| bound.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Overflow::Saturate(narrow(self.lowest), narrow(self.highest.max(self.lowest)))
    }
}
