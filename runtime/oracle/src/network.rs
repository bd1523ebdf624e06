//! The norms of images, attention, the loss and the clipping of gradients.

use mnc_graph::Tensor;
use mnc_ops::constants::{LOG2_E, PLACES};
use mnc_ops::family::Network;
use mnc_ops::{Key, Op, shape};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::elements::{Elements, Fault, require, try_collect};
use crate::fixed::Fixed;
use crate::matrix::{dot, matrix_of, sides};
use crate::rounding::{nearest, rounded_quotient};

pub fn compute(
    kind: Network,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    let x = operands[0];
    let last_axes = |count: usize| shape::count(&x.shape()[x.shape().len() - count..]) as usize;
    match kind {
        Network::Instancenorm => normalize(x, last_axes(2), unit, result),
        Network::Groupnorm => {
            normalize(x, last_axes(3) / op.get(Key::NumGroups) as usize, unit, result)
        }
        Network::Attention | Network::MultiheadAttention => attention(op, operands, unit, result),
        Network::CrossEntropy => {
            require(operands[1], 0, last_axes(1) as i32 - 1)?;
            let (fixed, labels) = (Fixed::for_unit(unit), operands[1].data());
            let loss = |(row, &label): (&[i32], &i32)| {
                let peak = row.iter().copied().fold(i32::MIN, i32::max);
                let below_peak = |&logit: &i32| i128::from(peak) - i128::from(logit);
                let total = row.iter().map(|logit| fixed.decay(below_peak(logit), unit)).sum();
                (fixed.log(total) - fixed.log(fixed.one)) * unit
                    + below_peak(&row[label as usize]) * fixed.one
            };
            let total = x.data().chunks(last_axes(1)).zip(labels).map(loss).sum();
            result.push(rounded_quotient(total, labels.len() as i128 * fixed.one))
        }
        Network::ClipGradient => {
            let (squares, most) = (dot(x.data(), x.data()), i128::from(op.get(Key::MaxNorm)));
            // The norm is rounded up to 16 binary places, so that the result's never passes the bound.
            let norm = ((squares << 32) - 1).max(0).isqrt() + 1;
            result
                .fill(|element| i128::from(x.data()[element]) * (most << 16) / norm.max(most << 16))
        }
    }
}

/// PyTorch adds 10^-5 to the variance.
fn normalize(x: &Tensor, length: usize, unit: i128, result: &mut Elements) -> Result<(), Fault> {
    for group in x.data().chunks(length) {
        let (count, total) = (length as i128, group.iter().copied().map(i128::from).sum::<i128>());
        let spread: BigInt = BigInt::from(count * dot(group, group) - total * total) * 100_000
            + (count * unit).pow(2);
        let deviation: BigInt = ((spread << 64_u32) / 100_000_u32).sqrt();
        let ratio = (BigInt::from(unit) << 96_u32) / deviation;
        for &value in group {
            let centred = count * i128::from(value) - total;
            result.push_big(nearest(&ratio * centred.abs(), 64) * centred.signum())?;
        }
    }
    Ok(())
}

fn attention(
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    let (shape, heads, fixed) =
        (result.shape(), op.get(Key::NumHeads).max(1) as usize, Fixed::new(30));
    let ([questions, width], [tokens, depth]) = (sides(&shape), sides(operands[1].shape()));
    let [head_depth, head_width] = [depth / heads, width / heads];
    let divisor = (BigInt::from(head_depth) << 64_u32).sqrt() * (unit * unit);
    let places = divisor.bits();
    let factor = (BigInt::from(LOG2_E >> (PLACES - 30)) << places) / divisor;
    let factor = factor.to_i128().expect("it has 32 bits");
    for row in 0..shape::count(&shape) as usize / width.max(1) {
        let [queries, keys, values] = [0, 1, 2].map(|at| {
            matrix_of(operands[at].data(), operands[at].shape(), &shape, row / questions)
        });
        let seen = if op.get(Key::Causal) == 1 { tokens.min(row % questions + 1) } else { tokens };
        for head in 0..heads {
            let query = &queries[row % questions * depth + head * head_depth..][..head_depth];
            let scores = try_collect(
                (0..seen).map(|token| dot(query, &keys[token * depth + head * head_depth..])),
            )?;
            let peak = scores.iter().copied().fold(i128::MIN, i128::max);
            let weight = |score: &i128| fixed.halved(((peak - score) * factor) >> (places - 32));
            let weights = try_collect(scores.iter().map(weight))?;
            let total = weights.iter().sum();
            for column in head * head_width..(head + 1) * head_width {
                let terms = weights.iter().zip(values[column..].iter().step_by(width));
                result.push(rounded_quotient(
                    terms.map(|(weight, &it)| weight * i128::from(it)).sum(),
                    total,
                ))?;
            }
        }
    }
    Ok(())
}
