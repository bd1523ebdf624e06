//! The factors of a matrix, by the fixed-point steps that `docs/functions.md` defines.

mod elimination;
mod reflections;
mod rotations;

use mnc_graph::Tensor;
use mnc_ops::family::Factorization;
use mnc_ops::{Key, Op};
use num_bigint::BigInt;

use crate::elements::{Elements, Fault, try_collect};
use crate::matrix::{dot, sides};
use crate::rounding::nearest;
use reflections::Triangle;
use rotations::Spectrum;

pub fn compute(
    kind: Factorization,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    let (a, output) = (operands[0], op.get(Key::Output));
    let ([rows, columns], by_row) = (sides(a.shape()), || lines(a, false));
    let real = |fraction: i64, unit: i128| nearest(i128::from(fraction) * unit, 60);
    match kind {
        Factorization::Cholesky => elimination::cholesky(&by_row()?, unit, result),
        Factorization::Lu => elimination::lu(&by_row()?, output, unit, result),
        Factorization::Qr => {
            let triangle = Triangle::of(&lines(a, true)?)?;
            if output == 1 {
                return result.fill_matrix(|row, column| nearest(triangle.at(row, column), 60));
            }
            let basis = triangle.basis();
            result.fill_matrix(|row, column| real(basis[column][row], unit).into())
        }
        Factorization::Solve => {
            let solution =
                Triangle::of(&lines(a, true)?)?.solve(&lines(operands[1], true)?, unit)?;
            result.fill_big(|element| {
                solution[element % solution.len()][element / solution.len()].clone()
            })
        }
        Factorization::Eigendecomp => {
            let all = by_row()?;
            if all != lines(a, true)? {
                return Err(Fault::WHOLE);
            }
            let spectrum = Spectrum::of(&all)?;
            if output == 0 {
                return result.fill_big(|rank| nearest(spectrum.value(rank), 60));
            }
            let signed = |rank: usize| {
                let vector = Vec::from_iter(
                    spectrum.vector(rank).iter().map(|&it| real(it, op.get(Key::Scale).into())),
                );
                let largest = vector.iter().rev().copied().max_by_key(|it| it.abs()).unwrap_or(0);
                Vec::from_iter(vector.into_iter().map(|it| if largest < 0 { -it } else { it }))
            };
            let vectors = Vec::from_iter((0..rows).map(signed));
            result.fill_matrix(|row, column| vectors[column][row].into())
        }
        Factorization::Svd => {
            // The shorter side's vectors are those of the Gram matrix, and the others follow.
            let (is_tall, shorter) = (rows >= columns, rows.min(columns));
            let long = lines(a, is_tall)?;
            let gram = |one: &Vec<i32>| Vec::from_iter(long.iter().map(|other| dot(one, other)));
            let spectrum = Spectrum::of(&Vec::from_iter(long.iter().map(gram)))?;
            let image = |rank: usize| {
                let terms = |at: usize| {
                    long.iter()
                        .zip(spectrum.vector(rank))
                        .map(move |(line, &it)| i128::from(line[at]) * i128::from(it))
                };
                try_collect((0..long[0].len()).map(|at| terms(at).sum::<i128>()))
            };
            let triangle = Triangle::of(&(0..shorter).map(image).collect::<Result<Vec<_>, _>>()?)?;
            let diagonal = Vec::from_iter((0..shorter).map(|at| triangle.at(at, at)));
            if output == 1 {
                let size = |it: &BigInt| nearest(BigInt::from(it.magnitude().clone()), 120);
                return result
                    .fill_big(|rank| diagonal[..=rank].iter().map(size).min().unwrap_or_default());
            }
            let basis = triangle.basis();
            result.fill_matrix(|row, column| {
                let (rank, at) = if output == 0 { (column, row) } else { (row, column) };
                let sign = if diagonal[rank] < BigInt::ZERO { -1 } else { 1 };
                real(
                    if is_tall == (output == 0) {
                        sign * basis[rank][at]
                    } else {
                        spectrum.vector(rank)[at]
                    },
                    unit,
                )
                .into()
            })
        }
    }
}

/// The rows or the columns. A vector is one column.
fn lines(matrix: &Tensor, by_column: bool) -> Result<Vec<Vec<i32>>, Fault> {
    let (rows, columns) =
        (matrix.shape()[0] as usize, matrix.shape().get(1).map_or(1, |&it| it as usize));
    let ([count, length], [apart, step]) =
        if by_column { ([columns, rows], [1, columns]) } else { ([rows, columns], [columns, 1]) };
    (0..count)
        .map(|line| try_collect((0..length).map(|at| matrix.data()[line * apart + at * step])))
        .collect()
}
