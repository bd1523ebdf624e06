//! `softmax`, `layernorm` and `batchnorm`.

use mnc_graph::Tensor;
use mnc_ops::family::Normalization;
use mnc_ops::{Op, shape};
use num_bigint::BigInt;
use num_traits::Zero;

use crate::elements::{Elements, Fault, require, try_collect};
use crate::lanes::Lanes;
use crate::rounding::rounded_quotient;
use crate::tables::EXP;

/// Roots are taken to ten binary places.
const ROOT_UNIT: i128 = 1 << 10;

pub fn compute(
    kind: Normalization,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    match kind {
        Normalization::Softmax => softmax(op, operands[0], unit, result),
        Normalization::Layernorm => layernorm(operands[0], unit, result),
        Normalization::Batchnorm => batchnorm(operands, unit, result),
    }
}

fn softmax(op: &Op, x: &Tensor, unit: i128, result: &mut Elements) -> Result<(), Fault> {
    let lanes = Lanes::along(x, shape::axis(op, x.shape().len()));
    let weight = |value: i128, peak: i128| EXP.millionths(value - peak, unit);
    let peaks_and_totals = try_collect((0..x.data().len() / lanes.length()).map(|lane| {
        let peak = lanes.values(lane).fold(i128::MIN, i128::max);
        (peak, lanes.values(lane).map(|value| weight(value, peak)).sum())
    }))?;
    result.fill(|element| {
        let (lane, position) = lanes.locate(element, lanes.length());
        let (peak, total) = peaks_and_totals[lane];
        rounded_quotient(weight(lanes.at(lane, position), peak) * unit, total)
    })
}

fn layernorm(x: &Tensor, unit: i128, result: &mut Elements) -> Result<(), Fault> {
    for row in x.data().chunks(result.length_from_end(0)) {
        let length = row.len() as i128;
        let total: i128 = row.iter().copied().map(i128::from).sum();
        let centred = || row.iter().map(|&value| BigInt::from(length * i128::from(value) - total));
        let squares: BigInt = centred().map(|value| value.pow(2)).sum();
        let root = (squares * length * ROOT_UNIT * ROOT_UNIT).sqrt();
        for value in centred() {
            if root.is_zero() {
                result.push(0)?;
            } else {
                let scaled = value * (unit * length * ROOT_UNIT);
                result.push_big(rounded_quotient(scaled, root.clone()))?;
            }
        }
    }
    Ok(())
}

fn batchnorm(operands: &[&Tensor], unit: i128, result: &mut Elements) -> Result<(), Fault> {
    require(operands[2], 0, i32::MAX)?;
    let channels = result.length_from_end(0);
    result.fill(|element| {
        let x = i128::from(operands[0].data()[element]);
        let [mean, variance, gamma, beta] = [1, 2, 3, 4]
            .map(|at| operands[at].data())
            .map(|all| i128::from(all[element % channels % all.len()]));
        match (variance * unit * ROOT_UNIT * ROOT_UNIT).isqrt() {
            0 => beta,
            root => rounded_quotient((x - mean) * gamma * ROOT_UNIT, root) + beta,
        }
    })
}
