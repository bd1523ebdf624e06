//! Products, transposes, determinants and adjugates.

use mnc_graph::Tensor;
use mnc_ops::family::Matrix;
use num_bigint::BigInt;
use num_traits::{One, Zero};

use crate::elements::{Elements, Fault, try_collect};

pub fn compute(kind: Matrix, operands: &[&Tensor], result: &mut Elements) -> Result<(), Fault> {
    let matrix = operands[0];
    match kind {
        Matrix::Matmul => product(matrix, operands[1], result),
        Matrix::Transpose => result.fill(|element| transposed(matrix, element).into()),
        Matrix::Determinant => result.push_big(determinant(rows(matrix))),
        Matrix::Adjugate => adjugate(matrix, result),
    }
}

/// An element of the matrix's transpose.
fn transposed(matrix: &Tensor, element: usize) -> i32 {
    let (height, width) = (matrix.shape()[0] as usize, matrix.shape()[1] as usize);
    matrix.data()[element % height * width + element / height]
}

fn product(left: &Tensor, right: &Tensor, result: &mut Elements) -> Result<(), Fault> {
    let (depth, width) = (right.shape()[0] as usize, right.shape()[1] as usize);
    // Walking down the columns in place would miss the cache at every step.
    let columns = try_collect((0..depth * width).map(|element| transposed(right, element)))?;
    result.fill(|element| {
        let row = &left.data()[element / width * depth..][..depth];
        let column = &columns[element % width * depth..][..depth];
        row.iter().zip(column).map(|(&a, &b)| i128::from(i64::from(a) * i64::from(b))).sum()
    })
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
