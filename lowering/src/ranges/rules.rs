//! The interval of each op's exact result, in a run that the op does not refuse.

use std::collections::hash_map::Entry;

use mnc_dialect::{FlowView, Node};
use mnc_graph::ValueId;
use mnc_ops::shape::{
    self, MAX_CONSTRUCTOR_DIMENSION, MAX_DETERMINANT_SIDE, MAX_ELEMENTS, UNKNOWN,
};
use mnc_ops::{Key, Op, OpKind};

use super::{Interval, Range, Ranges};
use crate::tables::Table;

/// Stands for no bound. It is far outside int32, and well inside i128.
pub(super) const FAR: i128 = 1 << 64;

impl Ranges {
    pub(super) fn exact(&mut self, flow: &FlowView, id: ValueId, op: &Op) -> Interval {
        let operands = &flow.nodes[id].operands;
        let intervals: Vec<Interval> =
            operands.iter().map(|&operand| self[operand].into()).collect();
        let (first, last) = (intervals[0], intervals[intervals.len() - 1]);
        let is_same = operands[0] == operands[operands.len() - 1];
        let difference = if is_same { Interval::ZERO } else { first - last };
        let (shape, unit) = (flow.operand(id, 0).shape.as_deref(), i128::from(flow.unit));
        match op.kind {
            OpKind::Add => first + last,
            OpKind::Sub => difference,
            OpKind::Mul | OpKind::ScalarMul if is_same => first.abs() * first.abs(),
            OpKind::Mul | OpKind::ScalarMul => first * last,
            OpKind::Div => first.divided_by(last),
            OpKind::Gt => difference.map(|value| (value > 0).into()),
            OpKind::Ge => difference.map(|value| (value >= 0).into()),
            OpKind::Lt => (-difference).map(|value| (value > 0).into()),
            OpKind::Le => (-difference).map(|value| (value >= 0).into()),
            OpKind::Ne => truth(difference),
            OpKind::Eq => Interval::new(1, 1) - truth(difference),
            OpKind::And => truth(first) * truth(last),
            OpKind::Or => truth(truth(first) + truth(last)),
            OpKind::Xor => truth(truth(first) - truth(last)),
            OpKind::Not => Interval::new(1, 1) - truth(first),
            OpKind::Relu => first.map(|value| value.max(0)),
            OpKind::Abs => first.abs(),
            OpKind::Clip => {
                first.map(|value| value.max(op.get(Key::Lo).into()).min(op.get(Key::Hi).into()))
            }
            OpKind::Isqrt => first.map(|value| value.max(0).isqrt()),
            OpKind::Sqrt => first.map(|value| (value.max(0) * unit).isqrt()) + Interval::new(0, 1),
            OpKind::Sigmoid | OpKind::Tanh | OpKind::Exp => {
                let range = self[operands[0]];
                let (low, high) = Table::of(op.kind).bounds(range.low, range.high, flow.unit);
                Interval::new(low, high)
            }
            OpKind::Matmul => {
                let depth = flow.operand(id, 0).length(1).or(flow.operand(id, 1).length(0));
                (self.weighted(flow, operands[1], 1, first))
                    .or_else(|| self.weighted(flow, operands[0], 0, last))
                    .unwrap_or_else(|| first * last * terms(depth))
            }
            OpKind::Conv2d => {
                // A window reads zeros where it leaves the image.
                let image = first.union(Interval::ZERO);
                let depth = flow
                    .operand(id, 1)
                    .shape
                    .as_ref()
                    .and_then(|shape| shape.get(1..))
                    .map(shape::count);
                self.weighted(flow, operands[1], 0, image)
                    .unwrap_or_else(|| image * last * terms(depth))
            }
            OpKind::Determinant | OpKind::Adjugate => {
                let side = flow.operand(id, 0).length(0).unwrap_or(MAX_DETERMINANT_SIDE);
                let side = side.min(MAX_DETERMINANT_SIDE) - i64::from(op.kind == OpKind::Adjugate);
                determinant(side, first)
            }
            OpKind::Sum => match shape.map(shape::count) {
                Some(0..) => first * terms(reduced_length(op, shape)),
                _ => (first * terms(reduced_length(op, shape))).union(Interval::ZERO),
            },
            OpKind::Argmax | OpKind::Argmin => {
                Interval::new(0, (terms(reduced_length(op, shape)).high - 1).max(0))
            }
            OpKind::Softmax => Interval::new(0, unit),
            OpKind::Layernorm => {
                // No element is more than √N deviations out, and flooring the root adds under 1/1024.
                let length = terms(shape.and_then(|shape| shape.last().copied())).high;
                Interval::around_zero(unit * (length.isqrt() + 1) * 1025 / 1024 + 1)
            }
            OpKind::Batchnorm => {
                let least_root = ((intervals[2].low.max(1) * unit) << 20).isqrt();
                let product = ((first - intervals[1]) * intervals[3]).magnitude();
                Interval::around_zero(product * 1024 / least_root + 1) + last
            }
            OpKind::Transpose
            | OpKind::Mean
            | OpKind::Max
            | OpKind::Min
            | OpKind::Maxpool2d
            | OpKind::Avgpool2d
            | OpKind::Reshape
            | OpKind::Split
            | OpKind::Slice => first,
            OpKind::Concat => first.union(last),
            OpKind::Zeros => Interval::ZERO,
            OpKind::Ones => Interval::new(1, 1),
            OpKind::Full => last,
            OpKind::Eye => Interval::new(0, 1),
            OpKind::Diag | OpKind::Band => last.union(Interval::ZERO),
            OpKind::Tridiag => intervals[1..].iter().copied().fold(Interval::ZERO, Interval::union),
            OpKind::Range => {
                Interval::new(0, first.high.clamp(1, MAX_CONSTRUCTOR_DIMENSION.into()) - 1)
            }
            OpKind::Random => Interval::new(0, 99),
            OpKind::PackRows
            | OpKind::Kmeans
            | OpKind::Knn
            | OpKind::NaiveBayes
            | OpKind::DecisionTree
            | OpKind::IsolationForest
            | OpKind::Pca => Range::ANY.into(),
            OpKind::PackedMatmul | OpKind::ProfileVector | OpKind::MlPredict | OpKind::PcaPart => {
                self.service(flow, id, op)
            }
        }
    }

    /// A product with a constant, bounded for each of its rows (`axis` 0) or columns alone.
    fn weighted(
        &mut self,
        flow: &FlowView,
        id: ValueId,
        axis: usize,
        other: Interval,
    ) -> Option<Interval> {
        let lines = match self.weights.entry((id, axis)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => room.insert(sums_by_sign(&flow.nodes[id], axis)?),
        };
        let times = |weight: i128| other * Interval::new(weight, weight);
        let bounds = lines.iter().map(|sums| times(sums.low) + times(sums.high));
        Some(bounds.reduce(Interval::union).unwrap_or(Interval::ZERO))
    }
}

/// Leibniz's sum has `side!` terms.
pub(super) fn determinant(side: i64, elements: Interval) -> Interval {
    let grown = |bound: i128, factor: i64| {
        (bound * elements.magnitude().max(1) * i128::from(factor)).min(FAR)
    };
    Interval::around_zero((1..=side).fold(1, grown))
}

/// For each line of a constant, the sum of its negative elements and that of its positive ones.
fn sums_by_sign(node: &Node, axis: usize) -> Option<Vec<Interval>> {
    let (elements, lines) = (node.elements()?, node.length(axis)? as usize);
    let stride = shape::count(&node.shape.as_ref()?[axis + 1..]) as usize;
    let mut sums = vec![Interval::ZERO; if elements.is_empty() { 0 } else { lines }];
    for (run, line) in elements.chunks(stride.max(1)).zip((0..lines).cycle()) {
        let add = |sum, &weight: &i32| sum + Interval::new(weight.min(0), weight.max(0));
        sums[line] = run.iter().fold(sums[line], add);
    }
    Some(sums)
}

/// 1 for a value that is not zero.
fn truth(value: Interval) -> Interval {
    value.abs().map(|magnitude| magnitude.min(1))
}

/// How many terms a sum has.
fn terms(length: Option<i64>) -> Interval {
    match length {
        None | Some(UNKNOWN) => Interval::new(0, MAX_ELEMENTS),
        Some(length) => Interval::new(length, length),
    }
}

fn reduced_length(op: &Op, shape: Option<&[i64]>) -> Option<i64> {
    let shape = shape?;
    shape::reduced_axis(op).map_or(Some(shape::count(shape)), |axis| shape.get(axis).copied())
}
