//! The exact covariance, from int32 matrix products that cannot wrap.
//!
//! Values are moved to start at 0, which changes no covariance, and cut into digits so short that
//! a run of rows sums their products within int32.

use mnc_product::{Layout, Operand, Product};

use crate::Rows;
use crate::machine::{Machine, OutOfMemory};
use crate::rows::Bounds;

const DIGIT_BITS: usize = 11;
const DIGIT_MASK: i32 = (1 << DIGIT_BITS) - 1;
const RUN_ROWS: usize = 1 << (31 - 2 * DIGIT_BITS);

pub struct Covariance<'a> {
    pub sums: &'a [i64],
    /// `n sum(x xᵀ) - sum(x) sum(x)ᵀ`.
    pub matrix: &'a [i128],
}

pub fn of<'a>(rows: Rows, machine: Machine<'a>) -> Result<Covariance<'a>, OutOfMemory> {
    let (count, features) = (rows.count(), rows.features);
    let bounds = Bounds::of(&[rows], machine)?;
    let widest = bounds.spans().fold(1, u32::max);
    let width = features * (widest.ilog2() as usize / DIGIT_BITS + 1);
    let (longest, threads) = (count.min(RUN_ROWS), machine.workers.threads());
    let room = |depth| mnc_product::scratch_bytes(&gram(&[], depth, width), threads);
    let scratch = machine.zeros(room(longest).max(room(count % RUN_ROWS)))?;
    let (digits, products) = (machine.zeros(longest * width)?, machine.zeros(width * width)?);
    let (sums, matrix) = (machine.zeros::<i64>(features)?, machine.zeros(features * features)?);

    for run in rows.runs(RUN_ROWS) {
        for (row, digits) in run.iter().zip(digits.chunks_mut(width)) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += i64::from(value));
            for (place, digits) in digits.chunks_mut(features).enumerate() {
                for ((digit, value), &low) in digits.iter_mut().zip(row).zip(bounds.lows) {
                    let offset = value.wrapping_sub(low) as u32;
                    *digit = (offset >> (place * DIGIT_BITS)) as i32 & DIGIT_MASK;
                }
            }
        }
        let product = gram(&digits[..run.count() * width], run.count(), width);
        mnc_product::multiply(&product, products, scratch, machine.isa, machine.workers, None);
        for (line, products) in products.chunks(width).enumerate() {
            let totals: &mut [i128] = &mut matrix[line % features * features..][..features];
            for (place, products) in products.chunks(features).enumerate() {
                let weight = 1_u64 << ((line / features + place) * DIGIT_BITS);
                for (total, &product) in totals.iter_mut().zip(products) {
                    *total += (u128::from(product as u32) * u128::from(weight)) as i128;
                }
            }
        }
    }
    let moved = |feature: usize| {
        i128::from(sums[feature]) - count as i128 * i128::from(bounds.lows[feature])
    };
    for (row, totals) in matrix.chunks_mut(features).enumerate() {
        for (column, total) in totals.iter_mut().enumerate() {
            *total = *total * count as i128 - moved(row) * moved(column);
        }
    }
    Ok(Covariance { sums, matrix })
}

fn gram(digits: &[i32], depth: usize, width: usize) -> Product<'_> {
    let right =
        Operand { data: digits, layout: Layout::Rows, range: (0, DIGIT_MASK), packed: None };
    let left = Operand { layout: Layout::Transposed, ..right };
    Product { rows: width, depth, columns: width, left, right, may_use_strassen: false }
}
