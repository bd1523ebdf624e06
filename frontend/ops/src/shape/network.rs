//! The shape rules of the normalizations, attention and the loss.

use super::{
    Checked, Dimensions, ShapeError, admits, axis, count, divides, existing_axis, matrices, need,
    parameter, positive, unify,
};
use crate::family::{Network, Normalization};
use crate::{Key, Op};

pub(super) fn normalization(
    kind: Normalization,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let shape = operands[0];
    let &last = shape.last().ok_or(ShapeError::Needs("a tensor of rank 1 or more"))?;
    match kind {
        Normalization::Softmax => {
            if op.get(Key::Axis) != -1 {
                existing_axis(op, shape)?;
            }
            need(shape[axis(op, shape.len())] != 0, "an axis that is not empty")?;
        }
        Normalization::Layernorm | Normalization::Batchnorm => {
            let is_last = |axis| {
                kind == Normalization::Batchnorm || axis == -1 || axis + 1 == shape.len() as i64
            };
            parameter(op, Key::Axis, is_last, "be the operand's last axis, the only one it takes")?;
            need(last != 0, "a last axis that is not empty")?;
            for statistic in operands[1..].iter().map(|shape| count(shape)).filter(|&n| n != 1) {
                unify(statistic, last, "statistics of one element, or one for each channel")?;
            }
        }
    }
    result.extend(shape);
    Ok(())
}

pub(super) fn rule(
    kind: Network,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let shape = operands[0];
    match kind {
        Network::Instancenorm | Network::Groupnorm => {
            let (&[channels, height, width] | &[_, channels, height, width]) = shape else {
                return Err(ShapeError::Needs("an image of shape [C,H,W] or [N,C,H,W]"));
            };
            need(count(&[channels, height, width]) != 0, "an image that is not empty")?;
            if kind == Network::Groupnorm {
                parameter(
                    op,
                    Key::NumGroups,
                    |groups| divides(groups, channels),
                    "divide the channels",
                )?;
            }
            result.extend(shape);
        }
        Network::Attention | Network::MultiheadAttention => attention(kind, op, operands, result)?,
        Network::CrossEntropy => {
            let (&[_] | &[_, _]) = shape else {
                return Err(ShapeError::Needs("logits of shape [classes] or [n,classes]"));
            };
            need(count(shape) != 0, "at least one element")?;
            let (rows, labels) = (count(&shape[..shape.len() - 1]), operands[1]);
            need(labels.len() < 2 || admits(labels, &[rows, 1]), "labels of shape [n] or [n,1]")?;
            unify(rows, count(labels), "one label for each row")?;
            result.extend(&[1]);
        }
        Network::ClipGradient => {
            positive(op, Key::MaxNorm)?;
            result.extend(shape);
        }
    }
    Ok(())
}

fn attention(kind: Network, op: &Op, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let [queries, keys, values] =
        [0, 1, 2].map(|at| matrices(operands[at], "three matrices (rank 2 or more)"));
    let all = [queries?, keys?, values?];
    let [[questions, depth], [tokens, key_depth], [rows, width]] = all.map(|(_, sides)| sides);
    let depth = unify(depth, key_depth, "as many columns in the keys as in the queries")?;
    let tokens = unify(tokens, rows, "as many rows in the values as in the keys")?;
    need(depth != 0 && tokens != 0, "keys that are not empty")?;
    if kind == Network::MultiheadAttention {
        let splits = |heads| divides(heads, depth) && divides(heads, width);
        parameter(op, Key::NumHeads, splits, "divide the last axes")?;
    }
    if op.given(Key::EmbedDim).is_some() {
        parameter(
            op,
            Key::EmbedDim,
            |it| it > 0 && admits(&[it], &[depth]),
            "be the length of the queries' last axis",
        )?;
    }
    result
        .broadcast(all.iter().map(|&(leading, _)| leading), "leading axes that are equal or 1")?;
    result.extend(&[questions, width]);
    Ok(())
}
