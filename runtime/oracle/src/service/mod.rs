//! The ops that native code leaves to the runtime, written out from their definitions. Only the
//! layouts of models and packed values, and the checks of those, are the runtime's.

mod fit;
mod packed;
mod pca;
mod predict;
mod trees;

use mnc_graph::{Scale, Tensor};
use mnc_ml::{Algorithm, Model, Statistics};
use mnc_ops::{Key, Op, OpKind};
use mnc_packed::Matmul;

use crate::elements::{Elements, Fault};
use crate::profile::profile_vector;

type Row = Vec<i128>;

/// The result of a fit or of `pack_rows`.
pub fn descriptor(op: &Op, operands: &[&Tensor], scale: Scale) -> Result<Tensor, Fault> {
    let slots = match op.kind {
        OpKind::PackRows => packed::pack_rows(operands[0], op.get(Key::Bits))?,
        _ => fit::fit(op, operands, scale).map_err(Fault::Model)?,
    };
    let elements = slots.len();
    Tensor::new(vec![elements as i64], slots).ok_or(Fault::Memory { elements })
}

/// Checks the operands of any other op, and gives the result's lengths that depend on them.
pub fn sizes(op: &Op, operands: &[&Tensor], scale: Scale) -> Result<[Option<i32>; 2], Fault> {
    let &[first, second] = operands else { return Ok([None; 2]) };
    if op.kind == OpKind::PackedMatmul {
        let product = Matmul::new(first.shape(), first.data(), second.shape(), second.data());
        return Ok(product.map_err(Fault::Packing)?.shape().map(|length| Some(length as i32)));
    }
    let (model, columns) =
        (Model::parse(first.data()).map_err(Fault::Model)?, second.shape()[1] as usize);
    model.admit(scale.places, columns, second.data()).map_err(Fault::Model)?;
    Ok([None, Some(model.answers().unwrap_or(columns) as i32)])
}

pub fn compute(op: &Op, operands: &[&Tensor], result: &mut Elements) -> Result<(), Fault> {
    let model = || Model::parse(operands[0].data()).map_err(Fault::Model);
    match op.kind {
        OpKind::ProfileVector => {
            profile_vector(operands[0]).into_iter().try_for_each(|slot| result.push(slot))
        }
        OpKind::PackedMatmul => packed::matmul(operands[0], operands[1], result),
        OpKind::PcaPart => pca::part(op, &model()?, result),
        _ => {
            let model = model()?;
            result.may_wrap = model.algorithm != Algorithm::Pca;
            let questions = rows(operands[1].data(), operands[1].shape()[1] as usize);
            let mut answers = questions.iter().flat_map(predict::predictor(&model));
            answers.try_for_each(|answer| result.push(answer))
        }
    }
}

fn widened(values: &[i32]) -> Row {
    values.iter().copied().map(i128::from).collect()
}

fn rows(elements: &[i32], columns: usize) -> Vec<Row> {
    elements.chunks(columns.max(1)).map(widened).collect()
}

fn dot(left: &[i128], right: &[i128]) -> i128 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn squared_distance(left: &[i128], right: &[i128]) -> i128 {
    left.iter().zip(right).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The first index with the least key.
fn least<K: Ord>(keys: impl IntoIterator<Item = K>) -> usize {
    keys.into_iter().zip(0..).min().expect("there is a candidate").1
}

fn standard_scores(row: &[i128], Statistics { means, deviations }: Statistics, unit: i128) -> Row {
    let score = |j: usize| match deviations[j] {
        0 => 0,
        deviation => (row[j] - i128::from(means[j])) * unit / i128::from(deviation),
    };
    (0..row.len()).map(score).collect()
}

fn within_int32(row: Row) -> Row {
    row.into_iter().map(|value| value.clamp(i32::MIN.into(), i32::MAX.into())).collect()
}

/// An int64 as two slots.
fn halves(value: i128) -> [i128; 2] {
    let value = value.min(i64::MAX.into());
    [value.rem_euclid(1 << 32), value.div_euclid(1 << 32)]
}
