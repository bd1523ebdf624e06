//! Transposes a block, four rows and columns at a time.

use crate::block::Block;
use crate::simd::transpose_quad;

/// Writes the transpose of `from`, with rows `stride` apart.
pub fn transpose(from: &Block, to: &mut [i32], stride: usize) {
    let (whole_rows, whole_columns) = (from.rows() / 4 * 4, from.columns() / 4 * 4);
    for row in (0..whole_rows).step_by(4) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|offset| from.row(row + offset).as_chunks::<4>().0);
        for (quad, (((a, b), c), d)) in a.iter().zip(b).zip(c).zip(d).enumerate() {
            for (offset, column) in transpose_quad([*a, *b, *c, *d]).iter().enumerate() {
                let start = (4 * quad + offset) * stride + row;
                to[start..start + 4].copy_from_slice(column);
            }
        }
    }
    for row in 0..from.rows() {
        let done = if row < whole_rows { whole_columns } else { 0 };
        for (column, value) in from.row(row).iter().enumerate().skip(done) {
            to[column * stride + row] = *value;
        }
    }
}
