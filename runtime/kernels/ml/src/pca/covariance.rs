//! The exact covariance, from 16-bit dot products that cannot wrap.
//!
//! Moving a feature changes no covariance, so its values are moved to lie around 0. They are cut
//! into digits if they are long, and rows are taken in runs whose products sum within int32.

use crate::Rows;
use crate::dots::{self, BLOCK, PANEL};
use crate::machine::{Machine, OutOfMemory};
use crate::rows::Bounds;

/// With more, runs would be too short to repay their ends.
const MOST_DIGIT_BITS: u32 = 14;
/// Keeps a run in the cache.
const MOST_RUN_ROWS: usize = 256;

pub struct Covariance<'a> {
    pub sums: &'a [i64],
    /// `n sum(x xᵀ) - sum(x) sum(x)ᵀ`.
    pub matrix: &'a [i128],
}

/// Each value less its feature's least, in `places` digits that are each less half their base.
struct Digits<'a> {
    lows: &'a [i32],
    places: u32,
    bits: u32,
}

impl Digits<'_> {
    fn half(&self) -> u32 {
        1 << (self.bits - 1)
    }

    /// Writes the digits of two rows, one in each half of a word. A lone row is paired with zeros.
    fn pair(&self, rows: &[i32], words: &mut [i32]) {
        let features = self.lows.len();
        let (first, second) = (&rows[..features], &rows[rows.len() - features..]);
        let kept = if rows.len() == features { 0xffff } else { u32::MAX };
        for (place, words) in (0..self.places).zip(words.chunks_mut(features)) {
            let (shift, half) = (place * self.bits, self.half());
            let values = first.iter().zip(second).zip(self.lows);
            for (word, ((&first, &second), &low)) in words.iter_mut().zip(values) {
                let digit = |value: i32| {
                    ((value.wrapping_sub(low) as u32 >> shift) & (2 * half - 1)).wrapping_sub(half)
                };
                *word = ((digit(first) & 0xffff | digit(second) << 16) & kept) as i32;
            }
        }
    }

    /// The value whose digits are all 0.
    fn origin(&self, feature: usize) -> i128 {
        let halves = (0..self.places).map(|place| i128::from(self.half()) << (place * self.bits));
        i128::from(self.lows[feature]) + halves.sum::<i128>()
    }
}

pub fn of<'a>(rows: Rows, machine: Machine<'a>) -> Result<Covariance<'a>, OutOfMemory> {
    let (count, features) = (rows.count() as i128, rows.features);
    let bounds = Bounds::of(&[rows], machine)?;
    let bits = bounds.spans().fold(1, u32::max).ilog2() + 1;
    let places = bits.div_ceil(MOST_DIGIT_BITS);
    let digits = Digits { lows: bounds.lows, places, bits: bits.div_ceil(places) };
    let columns = features * places as usize;
    let width = columns.next_multiple_of(PANEL);
    let totals = digit_products(rows, &digits, width, machine)?;

    let sums = machine.zeros::<i64>(features)?;
    for row in rows.iter() {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += i64::from(value));
    }
    let moved = |feature: usize| i128::from(sums[feature]) - count * digits.origin(feature);
    let matrix = machine.room::<i128>(features * features)?;
    for (row, elements) in matrix.chunks_mut(features).enumerate() {
        for (column, element) in elements.iter_mut().enumerate() {
            let mut sum = 0;
            for (upper, line) in (0..).zip((row..columns).step_by(features)) {
                for (lower, other) in (0..).zip((column..columns).step_by(features)) {
                    let total = totals[line.min(other) * width + line.max(other)];
                    sum += i128::from(total) << ((upper + lower) * digits.bits);
                }
            }
            *element = count * sum - moved(row) * moved(column);
        }
    }
    Ok(Covariance { sums, matrix })
}

/// The dot product of every two columns of digits, on and above the diagonal.
fn digit_products<'a>(
    rows: Rows,
    digits: &Digits,
    width: usize,
    machine: Machine<'a>,
) -> Result<&'a [i64], OutOfMemory> {
    let length = (i32::MAX as usize / digits.half().pow(2) as usize).min(MOST_RUN_ROWS) & !1;
    let (totals, lines) = (machine.zeros::<i64>(width * width)?, length / 2 + 1);
    let (pair, rest) = machine.zeros((1 + BLOCK + 2 * lines) * width)?.split_at_mut(width);
    let (products, rest) = rest.split_at_mut(BLOCK * width);
    let (blocks, panels) = rest.split_at_mut(lines * width);
    for run in rows.runs(length) {
        let lines = run.count().div_ceil(2) + 1;
        let (blocks, panels) = (&mut blocks[..lines * width], &mut panels[..lines * width]);
        let mut twos = run.runs(2);
        for line in 0..lines {
            // The first word of a vector is added to its products.
            match (line > 0).then(|| twos.next()).flatten() {
                Some(two) => digits.pair(two.elements, pair),
                None => pair.fill(0),
            }
            interleave::<BLOCK>(pair, line, lines, blocks);
            interleave::<PANEL>(pair, line, lines, panels);
        }
        for (index, block) in blocks.chunks(lines * BLOCK).enumerate() {
            let first = index * BLOCK / PANEL * PANEL;
            let products = &mut products[..BLOCK * (width - first)];
            dots::fill(machine.isa, block, &panels[first * lines..], products);
            let lines = totals[index * BLOCK * width..].chunks_mut(width);
            for (totals, products) in lines.zip(products.chunks(width - first)) {
                let pairs = totals[first..].iter_mut().zip(products);
                pairs.for_each(|(total, &product)| *total += i64::from(product));
            }
        }
    }
    Ok(totals)
}

fn interleave<const WIDTH: usize>(words: &[i32], line: usize, lines: usize, to: &mut [i32]) {
    let groups = to.as_chunks_mut::<WIDTH>().0[line..].iter_mut().step_by(lines);
    groups.zip(words.as_chunks().0).for_each(|(to, words)| *to = *words);
}
