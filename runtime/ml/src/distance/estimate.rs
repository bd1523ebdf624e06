//! The vector kernel: `|x|² + |y|² + x · (-2 y)` for a block of queries and every reference.

use mnc_product::Isa;
use mnc_product::simd::{Job, Simd, run_on};

/// The queries that are interleaved, and that share a pass over the references.
pub const BLOCK: usize = 8;
/// The references that are interleaved: one of the widest vectors.
pub const PANEL: usize = 16;
/// The sums that a tile keeps in registers.
const SUMS: usize = 8;

/// Writes one row of `estimates` for each query. Partial sums may wrap, since the whole fits.
pub fn fill(isa: Isa, block: &[i32], panels: &[i32], estimates: &mut [i32]) {
    run_on(isa, Fill { block: block.as_chunks().0, panels: panels.as_chunks().0, estimates });
}

struct Fill<'a> {
    block: &'a [[i32; BLOCK]],
    panels: &'a [[i32; PANEL]],
    estimates: &'a mut [i32],
}

impl Job for Fill<'_> {
    fn run<S: Simd>(self, simd: S) {
        simd.enable(
            #[inline(always)]
            || {
                for (index, panel) in self.panels.chunks_exact(self.block.len()).enumerate() {
                    for first in (0..BLOCK).step_by(SUMS * S::LANES / PANEL) {
                        tile(simd, self.block, first, panel, index * PANEL, self.estimates);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn tile<S: Simd>(
    simd: S,
    block: &[[i32; BLOCK]],
    first: usize,
    panel: &[[i32; PANEL]],
    column: usize,
    estimates: &mut [i32],
) {
    let (vectors, stride) = (PANEL / S::LANES, estimates.len() / BLOCK);
    assert!(first <= BLOCK - SUMS / vectors);
    let (query, lane) = (|sum| first + sum / vectors, |sum| sum % vectors * S::LANES);
    let mut sums = [simd.splat(0); SUMS];
    for (sum, total) in sums.iter_mut().enumerate() {
        *total = simd.add(simd.splat(block[0][query(sum)]), simd.load(&panel[0][lane(sum)..]));
    }
    for (queries, references) in block[1..].iter().zip(&panel[1..]) {
        for (sum, total) in sums.iter_mut().enumerate() {
            let (left, right) =
                (simd.splat(queries[query(sum)]), simd.load(&references[lane(sum)..]));
            *total = simd.dot_halves(*total, left, right);
        }
    }
    for (sum, &total) in sums.iter().enumerate() {
        simd.store(&mut estimates[query(sum) * stride + column + lane(sum)..], total);
    }
}
