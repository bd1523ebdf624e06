//! The vector kernel: wrapping 16-bit dot products of a block of vectors with panels of others.
//!
//! A vector's first word is added to each of its products, and its other words hold two elements
//! each. Blocks and panels interleave their vectors word by word.

use mnc_product::Isa;
use mnc_product::simd::{Job, Simd, run_on};

/// The vectors that share a pass over the panels.
pub const BLOCK: usize = 8;
/// The lanes of the widest register.
pub const PANEL: usize = 16;
/// The sums that a tile keeps in registers.
const SUMS: usize = 8;

/// Writes one row of `products` for each vector of the block.
pub fn fill(isa: Isa, block: &[i32], panels: &[i32], products: &mut [i32]) {
    run_on(isa, Fill { block: block.as_chunks().0, panels: panels.as_chunks().0, products });
}

struct Fill<'a> {
    block: &'a [[i32; BLOCK]],
    panels: &'a [[i32; PANEL]],
    products: &'a mut [i32],
}

impl Job for Fill<'_> {
    fn run<S: Simd>(self, simd: S) {
        simd.enable(
            #[inline(always)]
            || {
                for (index, panel) in self.panels.chunks_exact(self.block.len()).enumerate() {
                    for first in (0..BLOCK).step_by(SUMS * S::LANES / PANEL) {
                        tile(simd, self.block, first, panel, index * PANEL, self.products);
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
    products: &mut [i32],
) {
    let (vectors, stride) = (PANEL / S::LANES, products.len() / BLOCK);
    assert!(first <= BLOCK - SUMS / vectors);
    let (row, lane) = (|sum| first + sum / vectors, |sum| sum % vectors * S::LANES);
    let mut sums = [simd.splat(0); SUMS];
    for (sum, total) in sums.iter_mut().enumerate() {
        *total = simd.add(simd.splat(block[0][row(sum)]), simd.load(&panel[0][lane(sum)..]));
    }
    for (lefts, rights) in block[1..].iter().zip(&panel[1..]) {
        for (sum, total) in sums.iter_mut().enumerate() {
            let (left, right) = (simd.splat(lefts[row(sum)]), simd.load(&rights[lane(sum)..]));
            *total = simd.dot_halves(*total, left, right);
        }
    }
    for (sum, &total) in sums.iter().enumerate() {
        simd.store(&mut products[row(sum) * stride + column + lane(sum)..], total);
    }
}
