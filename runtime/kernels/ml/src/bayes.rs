//! Gaussian naive Bayes.
//!
//! A class's cost for a row is minus twice its log-likelihood, less what all classes share:
//! `sum((x - mean)^2 / variance + ln variance) - 2 ln count`. The least cost wins.

use mnc_descriptors::model::{Algorithm, Bayes, Wide};

use crate::machine::OutOfMemory;
use crate::question::Question;
use crate::rows::{class_of, classes};
use crate::statistics::Moments;
use crate::{Fitted, Training};

const COST_BITS: u32 = 32;
const LN_2: u64 = 2_977_044_472;
/// How many features pass between two looks at whether a class has already lost.
const STRETCH: usize = 8;

impl<'a> Training<'a> {
    pub fn naive_bayes(self, labels: &[i32]) -> Fitted<'a> {
        let (features, machine) = (self.rows.features, self.machine);
        let classes = classes(labels, machine)?;
        let cells = classes.len() * features;
        let (counts, moments) = (machine.zeros::<i32>(classes.len())?, machine.zeros(cells)?);
        for (row, &label) in self.rows.iter().zip(labels) {
            let class = class_of(label, classes);
            counts[class] += 1;
            Moments::add_row(&mut moments[class * features..][..features], row);
        }
        let (means, variances) = (machine.zeros(cells)?, machine.zeros(cells)?);
        for (cell, moments) in moments.iter().enumerate() {
            let (mean, variance) = moments.mean_and_variance(counts[cell / features] as usize);
            // One stored unit is added, and variances are at twice the scale.
            (means[cell], variances[cell]) = (mean, Wide::new(variance as i64 + self.unit()));
        }
        let parts = [classes, counts, means, bytemuck::cast_slice(variances)];
        self.model(Algorithm::NaiveBayes, classes.len(), &parts)
    }
}

pub fn predict(bayes: Bayes, question: Question) -> Result<(), OutOfMemory> {
    let (features, machine) = (question.rows.features, question.machine);
    // Each is 2^62 over a deviation.
    let sharpness = machine.zeros::<u64>(bayes.means.len())?;
    let bases = machine.zeros::<u128>(bayes.labels.len())?;
    for (base, &count) in bases.iter_mut().zip(bayes.counts) {
        // No count reaches 2^31, so no cost is negative.
        *base = 2 * u128::from(ln(1 << 31) - ln(count as u64));
    }
    for (cell, variance) in bayes.variances.iter().enumerate() {
        sharpness[cell] = ((1_u128 << 124) / variance.get() as u128).isqrt() as u64;
        bases[cell / features] += u128::from(ln(variance.get() as u64));
    }
    question.answer(2 * bayes.means.len(), 0, &|rows, answers, _| {
        for row in rows.iter() {
            let cells = bayes.means.chunks(features).zip(sharpness.chunks(features));
            let mut best = (u128::MAX, 0);
            for (((means, sharpness), &base), &label) in cells.zip(&*bases).zip(bayes.labels) {
                let cost = cost(row, means, sharpness, base, best.0);
                if cost < best.0 {
                    best = (cost, label);
                }
            }
            answers.push(best.1);
        }
    })
}

/// Stops early, with a cost of at least `enough`, once it gets there.
fn cost(row: &[i32], means: &[i32], sharpness: &[u64], base: u128, enough: u128) -> u128 {
    let term = |((value, &mean), &sharpness): ((&i32, &i32), &u64)| {
        // Shifted so that the product's high half is the score, with half of the cost's bits.
        let distance = u64::from(value.abs_diff(mean)) << (2 + COST_BITS / 2);
        let score = (u128::from(distance) * u128::from(sharpness)) >> 64;
        score * score
    };
    let (row, means, sharpness) = (
        row.as_chunks::<STRETCH>(),
        means.as_chunks::<STRETCH>(),
        sharpness.as_chunks::<STRETCH>(),
    );
    let mut cost = base + row.1.iter().zip(means.1).zip(sharpness.1).map(term).sum::<u128>();
    for ((row, means), sharpness) in row.0.iter().zip(means.0).zip(sharpness.0) {
        if cost >= enough {
            break;
        }
        cost += row.iter().zip(means).zip(sharpness).map(term).sum::<u128>();
    }
    cost
}

/// Squaring a mantissa doubles its logarithm, so each square gives the next bit of that.
fn ln(value: u64) -> u64 {
    let (mut log2, mut mantissa) = (u64::from(value.ilog2()), value << value.leading_zeros());
    for _ in 0..COST_BITS {
        let square = u128::from(mantissa).pow(2);
        let bit = (square >> 127) as u64;
        (log2, mantissa) = (log2 << 1 | bit, (square >> (63 + bit)) as u64);
    }
    ((u128::from(log2) * u128::from(LN_2)) >> COST_BITS) as u64
}
