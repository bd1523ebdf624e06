//! Means, variances and standard scores.

use bytemuck::{Pod, Zeroable};
use mnc_descriptors::model::Statistics;

use crate::Rows;
use crate::machine::{Machine, OutOfMemory};

/// Up to this unit a score's numerator is below 2^53, where a binary64 quotient truncates to the
/// integer one. It takes a third of the time.
const EXACT_UNIT: i64 = 1_000_000;
const RUN_ROWS: usize = 64;

/// The sums of some values and of their squares. The squares are summed in halves, so that the
/// loop needs no carry.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Moments {
    sum: i64,
    squares: [u64; 2],
}

impl Moments {
    pub fn add_row(moments: &mut [Moments], row: &[i32]) {
        for (moments, &value) in moments.iter_mut().zip(row) {
            let square = u64::from(value.unsigned_abs()).pow(2);
            moments.sum += i64::from(value);
            moments.squares[0] += square & 0xffff_ffff;
            moments.squares[1] += square >> 32;
        }
    }

    /// The truncated mean, and the floored mean of the squared distances from it.
    pub fn mean_and_variance(self, count: usize) -> (i32, u64) {
        let mean = i128::from(self.sum / count as i64);
        let squares = i128::from(self.squares[0]) + (i128::from(self.squares[1]) << 32);
        let spread = squares - mean * (2 * i128::from(self.sum) - mean * count as i128);
        (mean as i32, (spread as u128 / count as u128) as u64)
    }
}

pub fn of<'a>(rows: Rows, machine: Machine<'a>) -> Result<Statistics<'a>, OutOfMemory> {
    let moments = machine.zeros(rows.features)?;
    rows.iter().for_each(|row| Moments::add_row(moments, row));
    let (means, deviations) = machine.zeros(2 * rows.features)?.split_at_mut(rows.features);
    for (feature, moments) in moments.iter().enumerate() {
        let (mean, variance) = moments.mean_and_variance(rows.count());
        (means[feature], deviations[feature]) = (mean, variance.isqrt() as i32);
    }
    Ok(Statistics { means, deviations })
}

/// `(x - mean) * unit / deviation` for each feature, or 0 for one that never varied.
#[inline]
pub fn scores(known: Statistics, row: &[i32], unit: i64) -> impl Iterator<Item = i64> {
    row.iter().zip(known.means).zip(known.deviations).map(move |((&value, &mean), &deviation)| {
        let numerator = (i64::from(value) - i64::from(mean)) * unit;
        match deviation {
            0 => 0,
            _ if unit <= EXACT_UNIT => (numerator as f64 / f64::from(deviation)) as i64,
            _ => numerator / i64::from(deviation),
        }
    })
}

/// The scores of all rows, held within int32.
pub fn standardize<'m>(
    known: Statistics,
    rows: Rows,
    unit: i64,
    machine: Machine<'m>,
) -> Result<Rows<'m>, OutOfMemory> {
    let (features, work) = (rows.features, 5 * rows.elements.len());
    let elements = machine.room(rows.elements.len())?;
    let runs = rows.runs(RUN_ROWS).zip(elements.chunks_mut(RUN_ROWS * features));
    machine.crew(work, 0)?.share(work, runs, |(rows, to), _| {
        for (row, to) in rows.iter().zip(to.chunks_mut(features)) {
            for (score, to) in scores(known, row, unit).zip(to) {
                *to = score.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
            }
        }
    });
    Ok(Rows { elements, features })
}
