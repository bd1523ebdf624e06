//! The shape rules of products, Fourier transforms and factorizations.

use super::{
    Checked, Dimensions, MAX_UNIT, ShapeError, UNKNOWN, matrices, need, one_to, parameter, unify,
};
use crate::family::{Factorization, Matrix, Transform};
use crate::{Key, Op};

/// The largest side that `determinant` and `adjugate` take.
pub const MAX_DETERMINANT_SIDE: i64 = 8;
/// What is left of a transform's length without its factors of 2. The time grows with it.
pub const MAX_ODD_FACTOR: i64 = 65_535;

fn sides(shape: &[i64]) -> Result<[i64; 2], ShapeError> {
    shape.try_into().or(Err(ShapeError::Needs("a matrix (rank 2)")))
}

pub(super) fn matrix(kind: Matrix, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let side = || {
        let [rows, columns] = sides(operands[0])?;
        let side = unify(rows, columns, "a square matrix")?;
        need(side != 0 && side <= MAX_DETERMINANT_SIDE, "a side of 1 to 8").map(|()| side)
    };
    match kind {
        Matrix::Matmul | Matrix::Qmatmul => {
            let [left, right] =
                [0, 1].map(|at| matrices(operands[at], "two matrices (rank 2 or more)"));
            let ((left, [rows, columns]), (right, [depth, width])) = (left?, right?);
            unify(columns, depth, "as many columns on the left as rows on the right")?;
            result.broadcast([left, right].into_iter(), "leading axes that are equal or 1")?;
            result.extend(&[rows, width]);
        }
        Matrix::Transpose => {
            let (leading, [rows, columns]) = matrices(operands[0], "a matrix (rank 2 or more)")?;
            result.extend(leading);
            result.extend(&[columns, rows]);
        }
        Matrix::Determinant => result.extend(&[side().map(|_| 1)?]),
        Matrix::Adjugate => result.extend(&[side()?; 2]),
    }
    Ok(())
}

pub(super) fn transform(
    kind: Transform,
    op: &Op,
    shape: &[i64],
    result: &mut Dimensions,
) -> Checked {
    match kind {
        Transform::Fft | Transform::Ifft => {
            const COMPLEX: &str = "the shape [..., n, 2], with the real and imaginary parts last";
            let (leading, [length, parts]) = matrices(shape, COMPLEX)?;
            need(length != 0, "at least one number")?;
            let is_quick = length >> length.trailing_zeros() <= MAX_ODD_FACTOR;
            need(is_quick, "a length that is at most 65535 times a power of two")?;
            result.extend(leading);
            result.extend(&[length, unify(parts, 2, COMPLEX)?]);
        }
        Transform::Fft2d => {
            let fits =
                |side: i64| side != 0 && side <= if side.count_ones() == 1 { 4096 } else { 1024 };
            need(
                sides(shape)?.into_iter().all(fits),
                "sides of 1 to 1024, or powers of two up to 4096",
            )?;
            parameter(op, Key::Scale, one_to(MAX_UNIT), "be from 1 to 2^30")?;
            parameter(op, Key::Part, |part| (0..3).contains(&part), "be 0, 1 or 2")?;
            result.extend(shape);
        }
    }
    Ok(())
}

pub(super) fn factorization(
    kind: Factorization,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let [rows, columns] = sides(operands[0])?;
    need(rows != 0 && columns != 0, "at least one element")?;
    // The time grows with the square of the shorter side, or with its cube.
    let shorter = rows.min(columns);
    match kind {
        Factorization::Svd | Factorization::Eigendecomp => {
            need(shorter <= 1024, "a side of at most 1024")
        }
        Factorization::Cholesky | Factorization::Qr | Factorization::Lu | Factorization::Solve => {
            need(shorter <= 4096, "a side of at most 4096")
        }
    }?;
    let side = || unify(rows, columns, "a square matrix");
    match (kind, op.get(Key::Output)) {
        (Factorization::Cholesky, _) => result.extend(&[side()?; 2]),
        (Factorization::Lu, 0) => result.extend(&[rows; 2]),
        (Factorization::Qr | Factorization::Svd, 0) | (Factorization::Lu, 1) => {
            result.extend(&[rows, shorter])
        }
        (Factorization::Svd, 1) => result.extend(&[shorter]),
        (Factorization::Qr | Factorization::Svd | Factorization::Lu, _) => {
            result.extend(&[shorter, columns])
        }
        (Factorization::Eigendecomp, output) => {
            parameter(op, Key::Scale, one_to(MAX_UNIT), "be from 1 to 2^30")?;
            result.extend(&[side()?, if output == 0 { 1 } else { side()? }]);
        }
        (Factorization::Solve, _) => {
            let (&[height] | &[height, _]) = operands[1] else {
                return Err(ShapeError::Needs("a vector or a matrix on the right"));
            };
            unify(rows, height, "as many rows on the right as on the left")?;
            need(
                rows == UNKNOWN || rows >= columns,
                "at least as many rows as columns on the left",
            )?;
            result.replacing(operands[1], 0, &[columns]);
        }
    }
    Ok(())
}
