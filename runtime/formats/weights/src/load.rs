//! Turns a stored tensor into a value: reals cross the decimal boundary, and integers are taken as
//! they are.

use mnc_formats::decimal::{Encoder, Real};
use mnc_formats::{Rewindable, reserve};
use mnc_graph::Scale;
use mnc_packed::Decimal;

use crate::stored::Stored;

/// Row-major stored integers, and the notes on reading them.
pub type Elements = (Vec<i32>, Vec<String>);

pub fn load(
    stored: &Stored,
    source: &mut dyn Rewindable,
    scale: Scale,
) -> Result<Elements, String> {
    let mut reals = Reals::new(stored, scale)?;
    if stored.holds_reals() {
        stored.for_each_real(source, |_, real| reals.push(real))?;
    } else {
        stored.for_each_integer(source, |index, integer| {
            let too_wide = |_| format!("element {index} is {integer}, which does not fit int32");
            i32::try_from(integer).map(|stored| reals.data.push(stored)).map_err(too_wide)
        })?;
    }
    Ok(reals.finish())
}

/// Collects the real numbers of one tensor.
pub struct Reals {
    data: Vec<i32>,
    encoder: Encoder,
}

impl Reals {
    pub fn new(stored: &Stored, scale: Scale) -> Result<Reals, String> {
        let mut data = Vec::new();
        reserve(&mut data, stored.count())?;
        Ok(Reals { data, encoder: Encoder::new(scale) })
    }

    #[inline]
    pub fn push(&mut self, real: Decimal) -> Result<(), String> {
        let digits = i128::from(real.digits) * if real.is_negative { -1 } else { 1 };
        let stored = self
            .encoder
            .encode(Real::new(digits, real.exponent.into()))
            .map_err(|reason| format!("element {} is {real}, which {reason}", self.data.len()))?;
        self.data.push(stored);
        Ok(())
    }

    pub fn finish(self) -> Elements {
        (self.data, self.encoder.notes().collect())
    }
}
