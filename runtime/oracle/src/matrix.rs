//! Products, transposes, determinants and adjugates.

use mnc_graph::Tensor;
use mnc_ops::Op;
use mnc_ops::family::Matrix;
use num_bigint::BigInt;
use num_traits::{One, Zero};

use crate::coordinates;
use crate::elements::{Elements, Fault, try_collect};
use crate::rounding::quotient;

pub fn compute(
    kind: Matrix,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    let matrix = operands[0];
    match kind {
        Matrix::Matmul => product(matrix, operands[1], result, |sum| sum),
        Matrix::Qmatmul => {
            product(matrix, operands[1], result, |sum| quotient(sum, unit, op.rounding()))
        }
        Matrix::Transpose => result.fill(|element| transposed(matrix, element).into()),
        Matrix::Determinant => result.push_big(determinant(rows(matrix))),
        Matrix::Adjugate => adjugate(matrix, result),
    }
}

/// The last two lengths.
pub fn sides(shape: &[i64]) -> [usize; 2] {
    shape.last_chunk().expect("the shape rule asks for rank 2").map(|side| side as usize)
}

/// The elements of the operand's matrix that goes into this one of the result's.
pub fn matrix_of<'a>(data: &'a [i32], shape: &[i64], result: &[i64], matrix: usize) -> &'a [i32] {
    let [own, all] = [shape, result].map(|shape| &shape[..shape.len() - 2]);
    let size = sides(shape).iter().product();
    &data[coordinates::source(matrix, own, all) * size..][..size]
}

/// An element of the transpose.
fn transposed(matrices: &Tensor, element: usize) -> i32 {
    let [height, width] = sides(matrices.shape());
    let within = element % (height * width);
    matrices.data()[element - within + within % height * width + within / height]
}

fn product(
    left: &Tensor,
    right: &Tensor,
    result: &mut Elements,
    finish: impl Fn(i128) -> i128,
) -> Result<(), Fault> {
    let (shape, [depth, width]) = (result.shape(), sides(right.shape()));
    let size = sides(&shape).iter().product::<usize>();
    // Walking down the columns in place would miss the cache at every step.
    let columns = try_collect((0..right.data().len()).map(|element| transposed(right, element)))?;
    result.fill(|element| {
        let (matrix, within) = (element / size, element % size);
        let row = &matrix_of(left.data(), left.shape(), &shape, matrix)[within / width * depth..]
            [..depth];
        let column =
            &matrix_of(&columns, right.shape(), &shape, matrix)[within % width * depth..][..depth];
        finish(dot(row, column))
    })
}

pub fn dot(left: &[i32], right: &[i32]) -> i128 {
    left.iter().zip(right).map(|(&a, &b)| i128::from(i64::from(a) * i64::from(b))).sum()
}

fn rows(square: &Tensor) -> Vec<Vec<BigInt>> {
    let rows = square.data().chunks(square.shape()[1] as usize);
    rows.map(|row| row.iter().copied().map(BigInt::from).collect()).collect()
}

/// Bareiss elimination, whose divisions leave no remainder. No rows at all give 1.
fn determinant(mut rows: Vec<Vec<BigInt>>) -> BigInt {
    let mut is_negated = false;
    let mut pivot = BigInt::one();
    while !rows.is_empty() {
        let Some(position) = rows.iter().position(|row| !row[0].is_zero()) else {
            return BigInt::zero();
        };
        // Lifting a row to the top swaps it with each row above.
        is_negated ^= position % 2 == 1;
        let top = rows.remove(position);
        for row in &mut rows {
            let eliminate = |column: usize| &row[column] * &top[0] - &row[0] * &top[column];
            *row = (1..top.len()).map(|column| eliminate(column) / &pivot).collect();
        }
        pivot.clone_from(&top[0]);
    }
    if is_negated { -pivot } else { pivot }
}

fn adjugate(square: &Tensor, result: &mut Elements) -> Result<(), Fault> {
    let side = result.length_from_end(0);
    for i in 0..side {
        for j in 0..side {
            let mut minor = rows(square);
            minor.remove(j);
            for row in &mut minor {
                row.remove(i);
            }
            let sign = if (i + j) % 2 == 0 { 1 } else { -1 };
            result.push_big(sign * determinant(minor))?;
        }
    }
    Ok(())
}
