//! The sampled functions behind `sigmoid`, `tanh` and every exponential.
//!
//! Arguments are in thousandths and samples in millionths. No sample lies near a tie, so the last
//! bits of the platform's `exp` and `tanh` cannot change a table.

use std::sync::LazyLock;

use crate::rounding::rounded_quotient;

const STEP: i128 = 64;
const MILLION: i128 = 1_000_000;

pub static SIGMOID: LazyLock<Table> =
    LazyLock::new(|| Table::sample(-16_000, 500, |real| 1.0 / (1.0 + (-real).exp())));
pub static TANH: LazyLock<Table> = LazyLock::new(|| Table::sample(-8_000, 250, f64::tanh));
pub static EXP: LazyLock<Table> = LazyLock::new(|| Table::sample(-16_000, 369, f64::exp));

pub struct Table {
    first: i128,
    last: i128,
    samples: Vec<i128>,
}

impl Table {
    fn sample(first: i128, steps: i128, function: fn(f64) -> f64) -> Table {
        let sample = |step| (1e6 * function((first + STEP * step) as f64 / 1e3)).round() as i128;
        Table { first, last: first + STEP * steps, samples: (0..=steps).map(sample).collect() }
    }

    pub fn ends_before(&self, stored: i128, unit: i128) -> bool {
        thousandths(stored, unit) > self.last
    }

    /// Interpolates between two samples. Beyond either end the function is flat.
    pub fn millionths(&self, stored: i128, unit: i128) -> i128 {
        let offset = thousandths(stored, unit).clamp(self.first, self.last) - self.first;
        let (step, remainder) = ((offset / STEP) as usize, offset % STEP);
        let below = self.samples[step];
        if remainder == 0 {
            return below;
        }
        below + rounded_quotient((self.samples[step + 1] - below) * remainder, STEP)
    }

    /// The function's value in stored units.
    pub fn at(&self, stored: i128, unit: i128) -> i128 {
        rounded_quotient(self.millionths(stored, unit) * unit, MILLION)
    }
}

fn thousandths(stored: i128, unit: i128) -> i128 {
    rounded_quotient(1000 * stored, unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_have_their_specified_checksums() {
        let summary = |table: &Table| {
            let total: i128 = table.samples.iter().map(|sample| sample.abs()).sum();
            (total, table.samples[table.samples.len() - 1], table.last)
        };
        assert_eq!(summary(&SIGMOID), (250_500_000, 1_000_000, 16_000));
        assert_eq!(summary(&TANH), (229_328_486, 1_000_000, 8_000));
        assert_eq!(summary(&EXP), (32_751_417_893, 2_030_424_168, 7_616));
    }
}
