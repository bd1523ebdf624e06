//! Shows cheaply that no round of a descent has wrapped, or else leaves that in doubt.
//!
//! Testing each product would slow the rounds several times over, and a worker cannot do it. So the
//! rounds only record how large a few values get. Up to the first op that wraps those records are
//! true, and they bound that op's exact result. A fit in doubt is settled by an audit.

use mnc_ops::OpKind;

use super::Descent;
use crate::bound::Bound;
use crate::builder::{Builder, Port, Value};
use crate::range::LARGEST_ROOT;
use crate::{Algorithm, Settings};

/// The greatest values so far. They never fall, whatever a wrap feeds them.
#[derive(Clone, Copy)]
pub struct Peaks<T> {
    /// The magnitudes of the weights, over those of the gradient.
    pub sizes: T,
    /// The mean square of the residuals.
    pub energy: T,
}

impl<'b> Peaks<Value<'b>> {
    pub fn after(self, residuals: Value<'b>, gradient: Value<'b>, weights: Value<'b>) -> Self {
        let both = weights.over(gradient);
        let energy = (residuals * residuals).mean().times(self.energy.ones());
        Peaks {
            sizes: self.sizes.larger(both.relu() + (both.relu() - both)),
            energy: self.energy.larger(energy),
        }
    }
}

/// Bounds on the design matrix, each `[1,1]`.
#[derive(Clone, Copy)]
pub struct Extent {
    /// On the sum of the magnitudes of one example.
    example: Port,
    /// On the root mean square of one feature.
    feature: Port,
}

impl Extent {
    pub fn of(flow: &Builder, design: Value, weights: i32) -> Self {
        let sizes = design.clipped(i32::MAX).abs();
        let example = (Bound(sizes.reduced(OpKind::Mean, 0).max()) + 1) * weights;
        let capped = design.clipped(LARGEST_ROOT);
        let root = (capped * capped).reduced(OpKind::Mean, 1).max().isqrt() + 1;
        let feature = sizes.max().above(LARGEST_ROOT).choose(sizes.max(), root);
        Extent {
            example: flow.give("example_extent", example.0.reshaped([1, 1]), [1, 1]),
            feature: flow.give("feature_extent", feature.reshaped([1, 1]), [1, 1]),
        }
    }
}

impl Descent {
    /// 0 only if no round has wrapped, nor the residuals of the last weights.
    pub(super) fn doubt<'b>(
        &self,
        flow: &'b Builder,
        peaks: Peaks<Port>,
        settings: &Settings,
    ) -> Value<'b> {
        let (unit, labels) = (flow.unit(), flow.take(self.labels));
        let read = |port| Bound(flow.take(port).max());
        let [weight, gradient] =
            [0, 1].map(|row| Bound(flow.take(peaks.sizes).sliced(0, row).max()));

        let score = weight * read(self.extent.example) / unit;
        let residual = match self.algorithm {
            Algorithm::LinearRegression => score + Bound::of(labels),
            _ => Bound::of(labels),
        };
        // By Cauchy and Schwarz, no element of the gradient's product passes `term` for each example.
        let term = Bound(read(peaks.energy).0.isqrt() + 1) * read(self.extent.feature);
        let examples = Bound(labels.ones().sum());
        // A product that wraps is at least 2^32 from the one recorded, so the two would sum to that.
        // With no places, the record misses -2^31, which has no magnitude.
        let product = match unit {
            1 => term * examples,
            _ => term * (examples / 2 + 1) + (gradient + 1) * (unit / 2),
        };
        let pull = gradient + weight * settings.number("l2") / unit;
        let next = weight + pull * settings.number("lr") / unit;
        let bounds = [score, product, next].map(Bound::is_too_large);
        bounds.into_iter().fold(residual.0.above(LARGEST_ROOT), Value::or)
    }
}
