//! Packs values into words, and measures them on the way.
#![allow(unsafe_code)]

use core::slice;

use super::for_width;
use crate::block::{Block, LINE, Panels};
use crate::method::{Bounds, Encoding, Width};
use crate::simd::Simd;

/// Rows that are read side by side. More would overflow one set of the first cache.
const ROWS_AT_ONCE: usize = 8;
const SAMPLES: usize = 8;

/// The bounds of a few short runs spread over the values.
#[inline(always)]
pub fn sample<S: Simd>(simd: S, values: &[i32]) -> Bounds {
    let mut meter = Meter::new(simd);
    // An odd step does not keep landing in the same columns.
    let step = (values.len().saturating_sub(S::LANES) / SAMPLES) | 1;
    for run in 0..=SAMPLES {
        meter.see(simd.load_padded(values, run * step));
    }
    meter.bounds()
}

/// Packs each row into whole vectors of words, `stride` apart.
#[inline(always)]
pub fn narrow_rows<S: Simd>(
    simd: S,
    from: &Block,
    encoding: Encoding,
    to: &mut [i32],
    stride: usize,
) -> Bounds {
    for_width!(encoding.width, rows_of(simd, from, simd.splat(encoding.zero_word()), to, stride))
}

#[inline(always)]
fn rows_of<S: Simd, const PER_WORD: usize>(
    simd: S,
    from: &Block,
    shift: S::Vector,
    to: &mut [i32],
    stride: usize,
) -> Bounds {
    let mut meter = Meter::new(simd);
    let mut values = [simd.splat(0); PER_WORD];
    for row in 0..from.rows() {
        let groups = from.row(row).chunks_exact(PER_WORD * S::LANES);
        let (rest, whole) = (groups.remainder(), groups.len());
        let to = &mut to[row * stride..];
        for (group, to) in groups.zip(to.chunks_exact_mut(S::LANES)) {
            for (index, vector) in values.iter_mut().enumerate() {
                *vector = simd.load(&group[index * S::LANES..]);
            }
            simd.store(to, meter.concat(&values, shift));
        }
        if !rest.is_empty() {
            for (index, vector) in values.iter_mut().enumerate() {
                *vector = simd.load_padded(rest, index * S::LANES);
            }
            simd.store(&mut to[whole * S::LANES..], meter.concat(&values, shift));
        }
    }
    meter.bounds()
}

/// Packs the columns into whole panels of one segment, padded with zero values.
#[inline(always)]
pub fn narrow_panels<S: Simd>(
    simd: S,
    from: &Block,
    encoding: Encoding,
    to: &mut [i32],
    panels: &Panels,
) -> Bounds {
    assert!(from.columns() > 0 && panels.words > 0 && to.len() >= panels.span(from.columns()));
    for_width!(
        encoding.width,
        panels_of(simd, *from, simd.splat(encoding.zero_word()), to, *panels)
    )
}

#[inline(always)]
fn panels_of<S: Simd, const PER_WORD: usize>(
    simd: S,
    from: Block,
    shift: S::Vector,
    to: &mut [i32],
    panels: Panels,
) -> Bounds {
    let mut meter = Meter::new(simd);
    let mut values = [simd.splat(0); PER_WORD];
    let words_at_once = ROWS_AT_ONCE / PER_WORD;
    for first in (0..panels.words).step_by(words_at_once) {
        let end = panels.words.min(first + words_at_once);
        let is_whole = end * PER_WORD <= from.rows();
        let inside = if is_whole { from.columns() / LINE } else { 0 };
        for panel in 0..inside {
            for word in first..end {
                for lane in (0..LINE).step_by(S::LANES) {
                    for (index, vector) in values.iter_mut().enumerate() {
                        let offset =
                            (word * PER_WORD + index) * from.stride() + panel * LINE + lane;
                        // SAFETY: These rows and this panel lie inside the block.
                        *vector = simd.load(unsafe {
                            slice::from_raw_parts(from.data().as_ptr().add(offset), S::LANES)
                        });
                    }
                    let offset = panel * panels.panel_stride + word * panels.step + lane;
                    // SAFETY: `narrow_panels` has checked that `to` spans every panel.
                    let to =
                        unsafe { slice::from_raw_parts_mut(to.as_mut_ptr().add(offset), S::LANES) };
                    simd.store(to, meter.zip(&values, shift));
                }
            }
        }
        for word in first..end {
            let mut column = inside * LINE;
            while column < from.columns().next_multiple_of(LINE) {
                for (index, vector) in values.iter_mut().enumerate() {
                    *vector = simd.load_padded(from.row(word * PER_WORD + index), column);
                }
                let to = &mut to[panels.column_offset(column) + word * panels.step..];
                simd.store(to, meter.zip(&values, shift));
                column += S::LANES;
            }
        }
    }
    meter.bounds()
}

/// Makes words, and keeps the bounds of the values that it narrows.
struct Meter<S: Simd> {
    simd: S,
    min: S::Vector,
    max: S::Vector,
}

impl<S: Simd> Meter<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Meter { simd, min: simd.splat(0), max: simd.splat(0) }
    }

    #[inline(always)]
    fn see(&mut self, values: S::Vector) -> S::Vector {
        self.min = self.simd.min(self.min, values);
        self.max = self.simd.max(self.max, values);
        values
    }

    /// Each word holds neighbouring lanes.
    #[inline(always)]
    fn concat(&mut self, values: &[S::Vector], shift: S::Vector) -> S::Vector {
        let simd = self.simd;
        match *values {
            [a, b] => simd.concat_halves(self.see(a), self.see(b)),
            [a, b, c, d] => {
                let low = simd.concat_halves(self.see(a), self.see(b));
                let high = simd.concat_halves(self.see(c), self.see(d));
                simd.xor(simd.concat_bytes(low, high), shift)
            }
            _ => values[0],
        }
    }

    /// Each word holds the same lane of every vector.
    #[inline(always)]
    fn zip(&mut self, values: &[S::Vector], shift: S::Vector) -> S::Vector {
        let simd = self.simd;
        match *values {
            [a, b] => simd.zip_halves(self.see(a), self.see(b)),
            [a, b, c, d] => {
                let even = simd.zip_halves(self.see(a), self.see(c));
                let odd = simd.zip_halves(self.see(b), self.see(d));
                simd.xor(simd.zip_bytes(even, odd), shift)
            }
            _ => values[0],
        }
    }

    #[inline(always)]
    fn bounds(self) -> Bounds {
        Bounds { min: self.simd.min_lane(self.min), max: self.simd.max_lane(self.max) }
    }
}
