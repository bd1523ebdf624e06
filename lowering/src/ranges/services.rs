//! The intervals of the ops that the runtime computes whole.

use mnc_dialect::{FlowView, Node};
use mnc_graph::ValueId;
use mnc_ml::{Algorithm, LOADING_BITS, Model, PATH_BITS, Payload, Statistics};
use mnc_ops::shape::PcaPart;
use mnc_ops::{Key, Op, OpKind};
use mnc_packed::{BLOCK, Packed};

use super::rules::{FAR, determinant};
use super::{Interval, Range, Ranges};
use crate::services::{constant_model, constant_packed};

/// No path in a fitted forest is longer: it has fewer cuts than its tree has rows.
const LONGEST_PATH: i128 = 256;
/// A leaf of all of a tree's rows adds less than this to its depth.
const LONGEST_REST: i128 = 11;

impl Ranges {
    pub(super) fn service(&self, flow: &FlowView, id: ValueId, op: &Op) -> Interval {
        let (operands, unit) = (&flow.nodes[id].operands, i128::from(flow.unit));
        let (first, range) =
            (flow.operand(id, 0), |position: usize| self[operands[position]].into());
        let known = match op.kind {
            OpKind::ProfileVector => profile(first, range(0)),
            OpKind::PackedMatmul => constant_packed(flow.operand(id, 1))
                .filter(|_| first.shape.as_ref().is_some_and(|shape| shape.len() == 2))
                .map(|weights| packed_product(range(0), weights)),
            OpKind::PcaPart => match PcaPart::of(op).filter(|_| first.is(OpKind::Pca)) {
                Some(PcaPart::Loadings) => Some(Interval::around_zero(unit)),
                Some(PcaPart::Explained) => Some(Interval::new(0, 100 * unit)),
                _ => None,
            },
            _ => match constant_model(first) {
                Some(model) => Some(prediction(&model, range(1))),
                None => self.fitted_prediction(first, unit),
            },
        };
        known.unwrap_or(Interval::around_zero(FAR))
    }

    fn fitted_prediction(&self, fit: &Node, unit: i128) -> Option<Interval> {
        let op = fit.op()?;
        match op.kind {
            OpKind::Kmeans => Some(Interval::new(0, op.get(Key::K).max(1) - 1)),
            OpKind::Knn | OpKind::NaiveBayes | OpKind::DecisionTree => {
                Some(self[fit.operands[1]].into())
            }
            OpKind::IsolationForest => {
                let depth = i128::from(op.get(Key::MaxDepth)).clamp(0, LONGEST_PATH);
                Some(Interval::new(0, (depth + LONGEST_REST) * unit))
            }
            _ => None,
        }
    }
}

/// Every slot is a flag, a count of elements, the trace or the determinant.
fn profile(matrix: &Node, elements: Interval) -> Option<Interval> {
    let (rows, columns) = (matrix.length(0)?, matrix.length(1)?);
    let counts = Interval::new(0, rows.max(1) * columns.max(1));
    // The bound of a determinant is above that of the trace, and has stopped growing by then.
    let side = if rows == columns { rows.min(64) } else { 0 };
    Some(counts.union(determinant(side, elements)))
}

fn packed_product(left: Interval, weights: Packed) -> Interval {
    let depth = weights.layout.depth;
    let block = |row: usize, block: usize| {
        let mantissas = (block * BLOCK..depth.min((block + 1) * BLOCK))
            .map(|index| i128::from(weights.mantissa(row, index)).abs());
        let (sum, exponent) =
            (left.magnitude() * mantissas.sum::<i128>(), weights.exponent(row, block));
        let power = 10_i128.pow(exponent.unsigned_abs());
        if exponent < 0 { sum.saturating_mul(power) } else { sum / power + 1 }.min(FAR)
    };
    let column = |row| (0..weights.layout.blocks()).map(|index| block(row, index)).sum();
    Interval::around_zero((0..weights.layout.rows).map(column).max().unwrap_or(0).min(FAR))
}

fn prediction(model: &Model, rows: Interval) -> Interval {
    let (unit, features) = (i128::from(model.unit()), model.features);
    let magnitude = |feature: usize| match model.statistics {
        None => rows.magnitude(),
        Some(Statistics { means, deviations }) => {
            let distance = (rows - Interval::new(means[feature], means[feature])).magnitude();
            (distance * unit).checked_div(deviations[feature].into()).unwrap_or(0)
        }
    };
    let weighted = |weights: &[i32], shift: &dyn Fn(usize) -> i128| -> i128 {
        let term =
            |(feature, &weight)| (magnitude(feature) + shift(feature)) * i128::from(weight).abs();
        weights.iter().enumerate().map(term).sum()
    };
    let hull = |values: &mut dyn Iterator<Item = i32>| {
        values
            .map(|value| Interval::new(value, value))
            .reduce(Interval::union)
            .unwrap_or(Range::ANY.into())
    };
    match (model.algorithm, model.payload) {
        (Algorithm::LogisticRegression, _) | (_, Payload::Boosted(_)) => Interval::new(0, unit),
        (Algorithm::Svm, _) => Interval::around_zero(unit),
        (_, Payload::Linear(line)) => {
            let bound =
                weighted(line.weights, &|_| 0) / unit + 1 + i128::from(line.intercept).abs();
            Interval::around_zero(bound.min(FAR))
        }
        (_, Payload::Kmeans(centroids)) => {
            Interval::new(0, (centroids.len() / features - 1) as i64)
        }
        (_, Payload::Knn(knn)) => hull(&mut knn.labels.iter().copied()),
        (_, Payload::NaiveBayes(bayes)) => hull(&mut bayes.labels.iter().copied()),
        (algorithm, Payload::Trees(trees)) => {
            let answers = hull(&mut trees.nodes.iter().map(|node| node.answer));
            let is_label = algorithm == Algorithm::DecisionTree;
            answers.map(|answer| if is_label { answer } else { answer * unit / (1 << PATH_BITS) })
        }
        (_, Payload::Pca(pca)) => {
            let centre =
                |feature: usize| (i128::from(pca.centre[feature].get()).abs() >> LOADING_BITS) + 1;
            let bounds = pca.loadings.chunks(features).map(|loadings| weighted(loadings, &centre));
            Interval::around_zero(((bounds.max().unwrap_or(0) >> LOADING_BITS) + 2).min(FAR))
        }
        (_, Payload::Hmm(hmm)) => Interval::new(0, hmm.states as i64 - 1),
    }
}
