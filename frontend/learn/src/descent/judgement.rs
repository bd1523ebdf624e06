//! The model and the losses of a descent, and what may have gone wrong with it.

use mnc_descriptors::model::{HAS_INTERCEPT, IS_STANDARDIZED};

use super::Descent;
use crate::bound::Bound;
use crate::builder::{Builder, Value};
use crate::outcome::{Header, Outcome, shown};
use crate::range::LARGEST_ROOT;
use crate::supervised::{mean_square, worse_than};
use crate::{Algorithm, Settings};

/// The largest divisor whose remainders `exact_mean_square` can hold.
const LARGEST_DIVISOR: i32 = 150;
/// Rounding alone moves a weight by about this much in a step.
const ROUNDING_STEP: i32 = 4;

impl Descent {
    /// `has_wrapped` is about the rounds.
    pub(super) fn outcome<'b>(
        &self,
        weights: Value<'b>,
        mut has_wrapped: Value<'b>,
        settings: &Settings,
    ) -> Outcome<'b> {
        let (flow, unit) = (weights.builder, weights.builder.unit());
        let mut payload = vec![(weights, self.start.shape[1])];
        let mut flags = if self.has_intercept { HAS_INTERCEPT } else { 0 };
        if let Some(statistics) = self.statistics {
            payload.push((flow.take(statistics), 2 * self.features));
            flags |= IS_STANDARDIZED;
        }
        let header =
            Header { algorithm: self.algorithm, features: self.features, outputs: 1, flags };

        let labels = flow.take(self.labels);
        let scores = [self.scores(weights), labels.zeros()];
        let [last, first] = scores.map(|scores| self.residuals(scores));
        let [loss, loss_before] = scores.map(|scores| self.loss(scores));
        let is_linear = self.algorithm == Algorithm::LinearRegression;
        let mut is_worse = loss.above(loss_before);
        if is_linear {
            // Two losses past int32 are compared at a coarser scale.
            let divisor = divisor(last.over(first)).element();
            let [coarse, coarse_before] = [last, first].map(|errors| mean_square(errors / divisor));
            is_worse = is_worse.or(loss_before.equals(i32::MAX).and(coarse.above(coarse_before)));
        } else if self.algorithm == Algorithm::Svm {
            has_wrapped = has_wrapped.or((labels * scores[0]).below(unit * unit - i32::MAX).max());
        }

        let (lr, remedy) = (shown(flow, settings.number("lr")), self.remedy(flow, settings));
        let mut faults = vec![
            (
                is_worse.and(has_wrapped),
                format!("diverged, and wrapped around int32; {remedy}, or scale the data down"),
            ),
            (
                has_wrapped,
                format!(
                    "wrapped around int32; scale the data down, or lower quantres or lr ({lr})"
                ),
            ),
            (is_worse, format!("diverged: its loss ended above its start; {remedy}")),
        ];
        if is_linear && settings.number("iters") > 0 {
            let words = format!("diverged: its weights swing back and forth unchecked; {remedy}");
            faults.push((self.swings(weights, settings), words));
        }
        let [error, error_before] = [last, first].map(|errors| errors.abs().mean());
        let is_same = loss.equals(loss_before).and(error.equals(error_before));
        Outcome {
            model: header.model(flow, &payload),
            loss,
            loss_before,
            losing_loss: worse_than(loss_before, loss),
            faults,
            stall: (
                is_same.and(loss.above(0)),
                format!("stalled: its loss did not move; raise lr ({lr}), iters or quantres"),
            ),
        }
    }

    fn loss<'b>(&self, scores: Value<'b>) -> Value<'b> {
        let (flow, unit) = (scores.builder, scores.builder.unit());
        match self.algorithm {
            Algorithm::Svm => {
                (flow.scalar(unit * unit) - flow.take(self.labels) * scores).relu().mean()
            }
            Algorithm::LogisticRegression => mean_square(self.residuals(scores)),
            _ => exact_mean_square(self.residuals(scores)),
        }
    }

    /// Whether a further step would be large, and the one after it would take it all back, to
    /// within 1/64. On a quadratic loss, only a rate that is too high to converge does that.
    fn swings<'b>(&self, weights: Value<'b>, settings: &Settings) -> Value<'b> {
        let next = |weights| {
            self.moved(weights, self.gradient(self.residuals(self.scores(weights))), settings)
        };
        let (step, later) = (next(weights) - weights, next(next(weights)) - next(weights));
        let is_large = Bound::of(step).0.above(Bound::of(weights).0 / 16 + ROUNDING_STEP);
        let divisor = divisor(step.over(later)).element();
        let (step, later) = (step / divisor, later / divisor);
        let length = mean_square(step);
        is_large.and((step * later).mean().below(length / 64 - length))
    }

    fn remedy(&self, flow: &Builder, settings: &Settings) -> String {
        match (settings.number("lr"), self.statistics) {
            (1, Some(_)) => "lr is at its least, so raise quantres or use fewer rows".to_owned(),
            (1, None) => "lr is at its least, so set standardize or raise quantres".to_owned(),
            (lr, _) => format!("lower lr ({})", shown(flow, lr)),
        }
    }
}

/// The least that leaves every element small enough to square.
fn divisor(values: Value) -> Value {
    (Bound::of(values).0 - 1) / LARGEST_ROOT + 1
}

/// For errors whose squares may leave int32. Gives `i32::MAX` if the arithmetic has no room.
fn exact_mean_square(errors: Value) -> Value {
    let (count, divisor) = (errors.ones().sum(), divisor(errors));
    let (quotients, factor) = (errors / divisor.element(), divisor * divisor);
    // A square is `factor` times a major part, plus a minor one. The wraps on the way cancel.
    let major = quotients * quotients;
    let minor = errors * errors - major * factor.element();
    let [major_rest, minor_rest] = [major, minor].map(|part| part.sum() - part.mean() * count);
    let rests = Bound(major_rest) * Bound(factor) + Bound(minor_rest);
    let mean = Bound(major.mean()) * Bound(factor) + Bound(minor.mean()) + Bound(rests.0 / count);
    let most = errors.builder.vector(&[i32::MAX]);
    divisor.above(LARGEST_DIVISOR).or(rests.is_too_large()).choose(most, mean.0)
}
