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
    non_finite: u64,
}

impl Reals {
    pub fn new(stored: &Stored, scale: Scale) -> Result<Reals, String> {
        let mut data = Vec::new();
        reserve(&mut data, stored.count())?;
        Ok(Reals { data, encoder: Encoder::new(scale), non_finite: 0 })
    }

    #[inline]
    pub fn push(&mut self, real: Option<Decimal>) -> Result<(), String> {
        self.non_finite += u64::from(real.is_none());
        let real = real.unwrap_or(Decimal::ZERO);
        let digits = i128::from(real.digits) * if real.is_negative { -1 } else { 1 };
        let stored = self
            .encoder
            .encode(Real::new(digits, real.exponent.into()))
            .map_err(|reason| format!("element {} is {real}, which {reason}", self.data.len()))?;
        self.data.push(stored);
        Ok(())
    }

    pub fn finish(self) -> Elements {
        let non_finite = (self.non_finite > 0)
            .then(|| format!("{} value(s) that are NaN or infinite read as 0", self.non_finite));
        (self.data, non_finite.into_iter().chain(self.encoder.notes()).collect())
    }
}
