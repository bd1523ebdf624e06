//! The sampled functions behind `sigmoid`, `tanh`, `exp` and `softmax`.

use mnc_ops::OpKind;

/// A sample stands for this many times its real value.
pub const SAMPLE_UNIT: i64 = 1_000_000;
/// A position is the argument in thousandths.
pub const POSITION_UNIT: i64 = 1000;
/// Samples lie `2^STEP_BITS` positions apart.
pub const STEP_BITS: i64 = 6;

/// A rising function, sampled from the position `first` on.
#[derive(Clone, Copy)]
pub struct Table {
    pub first: i64,
    steps: i64,
    function: fn(f64) -> f64,
}

impl Table {
    pub fn of(kind: OpKind) -> Table {
        match kind {
            OpKind::Sigmoid => {
                Table { first: -16000, steps: 500, function: |x| 1.0 / (1.0 + (-x).exp()) }
            }
            OpKind::Tanh => Table { first: -8000, steps: 250, function: f64::tanh },
            _ => Table { first: -16000, steps: 369, function: f64::exp },
        }
    }

    pub fn last(self) -> i64 {
        self.first + (self.steps << STEP_BITS)
    }

    /// No sample is near enough to a tie for the host's floating point to matter.
    fn sample(self, step: i64) -> i32 {
        let position = self.first + (step.clamp(0, self.steps) << STEP_BITS);
        ((self.function)(position as f64 / POSITION_UNIT as f64) * SAMPLE_UNIT as f64).round()
            as i32
    }

    /// The last sample is there twice, so that each one has a successor to interpolate toward.
    pub fn samples(self) -> Vec<i32> {
        (0..=self.steps + 1).map(|step| self.sample(step)).collect()
    }

    /// The interpolated value at each position from 0 down to the first, `spacing` apart.
    pub fn values_below_zero(self, spacing: i64) -> Vec<i32> {
        let samples = self.samples();
        let value = |offset: i64| {
            let (step, rest) = ((offset >> STEP_BITS) as usize, offset % (1 << STEP_BITS));
            let rise = i64::from(samples[step + 1] - samples[step]);
            samples[step] + ((rise * rest + (1 << (STEP_BITS - 1))) >> STEP_BITS) as i32
        };
        (0..=-self.first).rev().step_by(spacing as usize).map(value).collect()
    }

    /// Bounds on the stored result for stored arguments in `low..=high`.
    pub fn bounds(self, low: i32, high: i32, unit: i64) -> (i64, i64) {
        let step = |stored: i32| {
            ((i64::from(stored) * POSITION_UNIT).div_euclid(unit) - self.first) >> STEP_BITS
        };
        let scaled = |step| i64::from(self.sample(step)) * unit;
        (
            scaled(step(low)).div_euclid(SAMPLE_UNIT),
            -(-scaled(step(high) + 1)).div_euclid(SAMPLE_UNIT),
        )
    }

    /// The greatest stored integer whose position, rounded, is still in the table.
    pub fn greatest_argument(self, unit: i64) -> i64 {
        ((self.last() + 1) * unit - unit / 2 - 1) / POSITION_UNIT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_have_the_published_checksums() {
        let published = [
            (OpKind::Sigmoid, 250_500_000),
            (OpKind::Tanh, 229_328_486),
            (OpKind::Exp, 32_751_417_893),
        ];
        for (kind, checksum) in published {
            let samples = Table::of(kind).samples();
            let magnitudes =
                samples[..samples.len() - 1].iter().map(|sample| i64::from(sample.abs()));
            assert_eq!(magnitudes.sum::<i64>(), checksum);
        }
    }

    #[test]
    fn the_domain_of_exp_ends_where_the_position_rounds_past_it() {
        let ends =
            [1, 100, 1000, 10_000].map(|unit| Table::of(OpKind::Exp).greatest_argument(unit));
        assert_eq!(ends, [7, 761, 7616, 76164]);
    }
}
