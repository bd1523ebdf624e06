//! Full-batch gradient descent: linear and logistic regression, and the linear svm.

use mnc_ml::{HAS_INTERCEPT, IS_STANDARDIZED};
use mnc_ops::OpKind;

use crate::builder::{ANY, Builder, Port};
use crate::chain::Parts;
use crate::outcome::{Header, Outcome};
use crate::range::LARGEST_ROOT;
use crate::supervised::{WRAPPED, examples, mean_square, stray_labels};
use crate::value::Value;
use crate::{Algorithm, Settings};

/// What all configurations share.
struct Descent {
    algorithm: Algorithm,
    features: i32,
    has_intercept: bool,
    /// A row for each weight, and a column for each example.
    design: Port,
    labels: Port,
    start: Port,
    /// 1 for each weight that `l2` shrinks.
    penalised: Port,
    standardized: Option<Standardized>,
}

struct Standardized {
    /// The means, then the deviations.
    statistics: Port,
    is_too_spread: Port,
}

pub fn expand(parts: &mut Parts, algorithm: Algorithm, configurations: &[Settings]) {
    let descent =
        parts.set_up(|flow, inputs| Descent::new(flow, inputs, algorithm, &configurations[0]));
    parts.chains(configurations, |mut chain, settings| {
        let (budget, iters) = (settings.number("budget"), settings.number("iters"));
        let [weights] = chain.repeat_within(budget, [descent.start], iters, |_, [weights]| {
            [descent.round(weights, settings)]
        });
        chain.pack(|flow| descent.outcome(flow.take(weights), settings));
    });
}

impl Descent {
    fn new(flow: &Builder, inputs: &[Value], algorithm: Algorithm, settings: &Settings) -> Self {
        let (features, has_intercept) =
            (settings.number("features"), settings.is_on("fit_intercept"));
        let (mut design, labels) = examples(inputs, features);
        let standardized = settings.is_on("standardize").then(|| {
            let means = design.reduced(OpKind::Mean, 1);
            let centred = design - means.dot(labels.ones());
            let bounded = centred.clipped(LARGEST_ROOT);
            let deviations = (bounded * bounded).reduced(OpKind::Mean, 1).isqrt();
            design = centred * flow.unit() / deviations.dot(labels.ones());
            let is_too_spread = centred.differs(bounded).max().reshaped([1, 1]);
            Standardized {
                statistics: flow.give("statistics", means.over(deviations), [2 * features, 1]),
                is_too_spread: flow.give("is_too_spread", is_too_spread, [1, 1]),
            }
        });
        let mut penalised = flow.full([1, features], 1);
        if has_intercept {
            design = design.over(labels.ones() * flow.unit());
            penalised = penalised.beside(flow.full([1, 1], 0));
        }
        let weights = features + i32::from(has_intercept);
        Descent {
            algorithm,
            features,
            has_intercept,
            design: flow.give("design", design, [weights, ANY]),
            labels: flow.give("labels", labels, [1, ANY]),
            start: flow.give("weights", penalised.zeros(), [1, weights]),
            penalised: flow.give("penalised", penalised, [1, weights]),
            standardized,
        }
    }

    fn round<'b>(&self, weights: Value<'b>, settings: &Settings) -> Value<'b> {
        let (flow, unit) = (weights.builder, weights.builder.unit());
        let residuals = self.residuals(self.scores(weights).named("scores")).named("residuals");
        let mut gradient = self.gradient(residuals).named("gradient");
        let l2 = settings.number("l2");
        if l2 != 0 {
            gradient = gradient + weights * (flow.take(self.penalised) * l2) / unit;
        }
        weights - gradient * settings.number("lr") / unit
    }

    fn scores<'b>(&self, weights: Value<'b>) -> Value<'b> {
        weights.dot(weights.builder.take(self.design)) / weights.builder.unit()
    }

    fn residuals<'b>(&self, scores: Value<'b>) -> Value<'b> {
        let (labels, unit) = (scores.builder.take(self.labels), scores.builder.unit());
        match self.algorithm {
            Algorithm::LogisticRegression => scores.sigmoid() - labels,
            Algorithm::Svm => (labels * scores).at_least(unit * unit) * labels - labels,
            _ => scores - labels,
        }
    }

    fn gradient<'b>(&self, residuals: Value<'b>) -> Value<'b> {
        let flow = residuals.builder;
        residuals.dot(flow.take(self.design).transposed()) / flow.unit()
    }

    fn loss<'b>(&self, scores: Value<'b>) -> Value<'b> {
        let (flow, unit) = (scores.builder, scores.builder.unit());
        match self.algorithm {
            Algorithm::Svm => {
                (flow.scalar(unit * unit) - flow.take(self.labels) * scores).relu().mean()
            }
            _ => mean_square(self.residuals(scores)),
        }
    }

    fn outcome<'b>(&self, weights: Value<'b>, settings: &Settings) -> Outcome<'b> {
        let flow = weights.builder;
        let (design, labels) = (flow.take(self.design), flow.take(self.labels));
        let mut payload = vec![(weights, self.start.shape[1])];
        let mut flags = if self.has_intercept { HAS_INTERCEPT } else { 0 };
        let mut faults = Vec::new();
        if let Some(Standardized { statistics, is_too_spread }) = self.standardized {
            payload.push((flow.take(statistics), 2 * self.features));
            flags |= IS_STANDARDIZED;
            let words = "wrapped around int32 on features that lie beyond quantmax; scale them \
                         down, or lower quantres";
            faults.push((flow.take(is_too_spread).max(), words.to_owned()));
        }
        match self.algorithm {
            Algorithm::LogisticRegression => faults.push(stray_labels(labels, 0)),
            Algorithm::Svm => faults.push(stray_labels(labels, -1)),
            _ => {}
        }

        let (scores, lr) = (self.scores(weights), settings.number("lr"));
        let (loss, loss_before) = (self.loss(scores), self.loss(labels.zeros()));
        let (last, first) = (self.residuals(scores), self.residuals(labels.zeros()));
        let is_capped = first.abs().max().above(LARGEST_ROOT);
        // Capped losses may be equal when the errors are not.
        let [error, error_before] = [last, first].map(|errors| errors.abs().mean());
        let is_worse = loss.above(loss_before).or(is_capped.and(error.above(error_before)));
        let is_same = loss.equals(loss_before).and(error.equals(error_before));
        let first_step_wraps = product_wraps(first, design.transposed()).or(self
            .gradient(first)
            .abs()
            .max()
            .above(i32::MAX / lr));
        faults.extend([
            (first_step_wraps, WRAPPED.to_owned()),
            (is_worse, self.divergence(lr)),
            (product_wraps(weights, design), WRAPPED.to_owned()),
            (
                is_same.and(loss.above(0)),
                format!("stalled: its loss did not move; raise lr (now {lr}), iters or quantres"),
            ),
            (
                is_capped,
                format!(
                    "understates its loss, which counts no error above {LARGEST_ROOT} stored \
                     units; lower quantres, or scale the labels down"
                ),
            ),
        ]);
        let header =
            Header { algorithm: self.algorithm, features: self.features, outputs: 1, flags };
        Outcome { model: header.model(flow, &payload), loss, loss_before, faults }
    }

    fn divergence(&self, lr: i32) -> String {
        let remedy = match (lr, &self.standardized) {
            (1, Some(_)) => "lr is at its least, so raise quantres or use fewer rows".to_owned(),
            (1, None) => "lr is at its least, so set standardize or raise quantres".to_owned(),
            _ => format!("lower lr (now {lr})"),
        };
        format!("diverged: its loss ended above its start; {remedy}")
    }
}

/// Whether the product of a row and a matrix has an element outside int32. The row's quotients and
/// remainders give a fraction of each element, which has the room to show it.
fn product_wraps<'b>(row: Value<'b>, matrix: Value<'b>) -> Value<'b> {
    const FRACTION: i32 = 32;
    let quotients = row / FRACTION;
    let both = quotients.over(row - quotients * FRACTION).dot(matrix);
    (both.sliced(0, 0) + both.sliced(0, 1) / FRACTION).abs().max().above(i32::MAX / FRACTION)
}
