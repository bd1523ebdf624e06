//! Full-batch gradient descent: linear and logistic regression, and the linear svm.

mod headroom;
mod judgement;

use mnc_ops::OpKind;

use self::headroom::{Extent, Peaks};
use crate::builder::{ANY, Builder, Port, Value};
use crate::chain::{Chain, Parts};
use crate::outcome::Finding;
use crate::range::LARGEST_ROOT;
use crate::supervised::{examples, spans_too_much, stray_labels};
use crate::{Algorithm, Settings};

/// What all configurations share.
struct Descent {
    algorithm: Algorithm,
    features: i32,
    has_intercept: bool,
    /// A row for each weight, and a column for each example.
    design: Port,
    extent: Extent,
    labels: Port,
    start: Port,
    first_residuals: Port,
    first_peaks: Peaks<Port>,
    /// 1 for each weight that `l2` shrinks.
    penalised: Port,
    /// With `standardize`, the means and then the deviations.
    statistics: Option<Port>,
}

pub fn expand(parts: &mut Parts, algorithm: Algorithm, configurations: &[Settings]) {
    let descent = parts.set_up(|flow, inputs, faults| {
        Descent::new(flow, inputs, faults, algorithm, &configurations[0])
    });
    parts.chains(configurations, |mut chain, settings| {
        let (budget, iters) = (settings.number("budget"), settings.number("iters"));
        let state = [descent.start, descent.first_peaks.sizes, descent.first_peaks.energy];
        let [weights, sizes, energy] =
            chain.repeat_within(budget, state, iters, |_, [weights, sizes, energy]| {
                let scores = descent.scores(weights).named("scores");
                let residuals = descent.residuals(scores).named("residuals");
                let gradient = descent.gradient(residuals).named("gradient");
                let weights = descent.moved(weights, gradient, settings);
                let peaks = Peaks { sizes, energy }.after(residuals, gradient, weights);
                [weights, peaks.sizes, peaks.energy]
            });
        let audit =
            (iters > 0).then(|| descent.audit(&mut chain, Peaks { sizes, energy }, settings));
        chain.pack(|flow| {
            let has_wrapped = audit.map_or(flow.vector(&[0]), |port| flow.take(port).max());
            descent.outcome(flow.take(weights), has_wrapped, settings)
        });
    });
}

impl Descent {
    fn new<'b>(
        flow: &'b Builder,
        inputs: &[Value<'b>],
        faults: &mut Vec<Finding<'b>>,
        algorithm: Algorithm,
        settings: &Settings,
    ) -> Self {
        let (features, has_intercept) =
            (settings.number("features"), settings.is_on("fit_intercept"));
        let (mut design, labels) = examples(inputs, features);
        match algorithm {
            Algorithm::LogisticRegression => faults.push(stray_labels(labels, 0)),
            Algorithm::Svm => faults.push(stray_labels(labels, -1)),
            _ => faults.push((
                labels.equals(i32::MIN).max(),
                format!("would wrap around int32 on the label {}; scale the labels down", i32::MIN),
            )),
        }
        let statistics = settings.is_on("standardize").then(|| {
            let means = design.reduced(OpKind::Mean, 1);
            let centred = design - means.dot(labels.ones());
            let bounded = centred.clipped(LARGEST_ROOT);
            let is_too_spread = centred.differs(bounded).max();
            let words = format!(
                "would wrap around int32 on a feature that lies beyond quantmax, more than \
                 {LARGEST_ROOT} stored units from its mean; scale it down, or lower quantres"
            );
            faults.push((is_too_spread.or(spans_too_much(design)), words));
            let deviations = (bounded * bounded).reduced(OpKind::Mean, 1).isqrt();
            design = centred * flow.unit() / deviations.dot(labels.ones());
            flow.give("statistics", means.over(deviations), [2 * features, 1])
        });
        let mut penalised = flow.full([1, features], 1);
        if has_intercept {
            design = design.over(labels.ones() * flow.unit());
            penalised = penalised.beside(flow.full([1, 1], 0));
        }
        let weights = features + i32::from(has_intercept);
        let first_residuals = residuals(algorithm, labels.zeros(), labels);
        Descent {
            algorithm,
            features,
            has_intercept,
            design: flow.give("design", design, [weights, ANY]),
            extent: Extent::of(flow, design, weights),
            labels: flow.give("labels", labels, [1, ANY]),
            start: flow.give("weights", penalised.zeros(), [1, weights]),
            first_residuals: flow.give("residuals", first_residuals, [1, ANY]),
            first_peaks: Peaks {
                sizes: flow.give("sizes", flow.full([2, weights], 0), [2, weights]),
                energy: flow.give("energy", flow.full([1, 1], 0), [1, 1]),
            },
            penalised: flow.give("penalised", penalised, [1, weights]),
            statistics,
        }
    }

    /// Gives the flag that a round wrapped. An audit's round ends with the residuals, so that those
    /// of the last weights are covered too.
    fn audit(&self, chain: &mut Chain, peaks: Peaks<Port>, settings: &Settings) -> Port {
        let doubt = chain.local("doubt", |flow| {
            flow.give("doubt", self.doubt(flow, peaks, settings).reshaped([1, 1]), [1, 1])
        });
        let state = [doubt, self.start, self.first_residuals];
        chain.audit(state, settings.number("iters"), |_, [doubt, weights, residuals]| {
            let weights = self.moved(weights, self.gradient(residuals), settings);
            [doubt.zeros(), weights, self.residuals(self.scores(weights))]
        })
    }

    fn moved<'b>(
        &self,
        weights: Value<'b>,
        mut gradient: Value<'b>,
        settings: &Settings,
    ) -> Value<'b> {
        let (flow, unit) = (weights.builder, weights.builder.unit());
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
        residuals(self.algorithm, scores, scores.builder.take(self.labels))
    }

    fn gradient<'b>(&self, residuals: Value<'b>) -> Value<'b> {
        let flow = residuals.builder;
        residuals.dot(flow.take(self.design).transposed()) / flow.unit()
    }
}

fn residuals<'b>(algorithm: Algorithm, scores: Value<'b>, labels: Value<'b>) -> Value<'b> {
    let unit = scores.builder.unit();
    match algorithm {
        Algorithm::LogisticRegression => scores.sigmoid() - labels,
        Algorithm::Svm => (labels * scores).at_least(unit * unit) * labels - labels,
        _ => scores - labels,
    }
}
