//! What the actions learn of a tensor's real numbers before they write it.

use std::io::Write;

use mnc_descriptors::packed::BLOCK;
use mnc_formats::Rewindable;
use mnc_packed::Decimal;

use super::Fault;
use crate::stored::Stored;

/// The magnitudes of some real numbers.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub greatest: Decimal,
    /// The most decimal places that any of them needs.
    pub places: u32,
}

impl Extent {
    pub fn of(tensor: &Stored, file: &mut dyn Rewindable) -> Result<Extent, String> {
        let mut extent = Extent::default();
        tensor.for_each_real(file, |_, real| {
            extent.add(real);
            Ok::<_, String>(())
        })?;
        Ok(extent)
    }

    #[inline]
    pub fn add(&mut self, value: Decimal) {
        self.greatest = self.greatest.max_magnitude(value);
        self.places = self.places.max(value.places());
    }

    /// `places` as a scale, if every number is then an int64.
    pub fn scale(&self, places: u32) -> Option<u16> {
        u16::try_from(places).ok().filter(|&scale| scaled(self.greatest, scale).is_ok())
    }
}

/// Fails only if the file has changed since its survey.
#[inline]
pub fn scaled(real: Decimal, scale: u16) -> Result<i64, String> {
    let (magnitude, error) = real.magnitude_at(scale.into());
    let exact = i64::try_from(magnitude).ok().filter(|_| error.digits == 0);
    let exact = exact.map(|magnitude| if real.is_negative { -magnitude } else { magnitude });
    exact.ok_or_else(|| "the file changed while it was being read".to_owned())
}

/// Writes the tensor's numbers as little-endian int64.
pub fn write_scaled(
    tensor: &Stored,
    file: &mut dyn Rewindable,
    scale: u16,
    out: &mut dyn Write,
) -> Result<(), Fault> {
    tensor.for_each_real(file, |_, real| Ok(out.write_all(&scaled(real, scale)?.to_le_bytes())?))
}

pub fn copy(tensor: &Stored, file: &mut dyn Rewindable, out: &mut dyn Write) -> Result<(), Fault> {
    tensor.for_each_chunk(file, &mut |bytes| Ok(out.write_all(bytes)?))
}

/// Passes each block of each row, after the index of its first value.
pub fn for_each_block<E: From<String>>(
    tensor: &Stored,
    file: &mut dyn Rewindable,
    mut each: impl FnMut(usize, &[Decimal]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut block, mut row_end) = (Vec::with_capacity(BLOCK), tensor.depth());
    tensor.for_each_real(file, |index, real| {
        block.push(real);
        if index + 1 == row_end {
            row_end += tensor.depth();
        } else if block.len() < BLOCK {
            return Ok(());
        }
        each(index + 1 - block.len(), &block).inspect(|()| block.clear())
    })
}
