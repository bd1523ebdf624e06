//! Householder reflections, on columns that are each scaled to a length near 2^60.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::elements::{Fault, try_collect};
use crate::rounding::nearest;

/// A matrix, reflected until nothing is left below its diagonal.
pub struct Triangle {
    columns: Vec<Scaled>,
    /// The normal of each mirror, of length 2^60 or 0.
    normals: Vec<Vec<i64>>,
}

/// Numbers times `2^(60 - exponent)`.
pub struct Scaled {
    pub exponent: u64,
    pub numbers: Vec<i64>,
}

impl Scaled {
    pub fn of<T: Copy + Into<BigInt>>(numbers: &[T]) -> Result<Scaled, Fault> {
        let exponent = numbers.iter().map(|&it| it.into().pow(2)).sum::<BigInt>().sqrt().bits();
        let scaled =
            |&it: &T| ((it.into() << 60_u32) >> exponent).to_i64().expect("it has 61 bits");
        Ok(Scaled { exponent, numbers: try_collect(numbers.iter().map(scaled))? })
    }
}

fn dot(left: &[i64], right: &[i64]) -> i128 {
    left.iter().zip(right).map(|(&a, &b)| i128::from(a) * i128::from(b)).sum()
}

fn reflect(column: &mut [i64], normal: &[i64]) {
    let twice_along = nearest(dot(column, normal), 59);
    for (own, &normal) in column.iter_mut().zip(normal) {
        *own -= nearest(i128::from(normal) * twice_along, 60) as i64;
    }
}

impl Triangle {
    pub fn of<T: Copy + Into<BigInt>>(columns: &[Vec<T>]) -> Result<Triangle, Fault> {
        let height = columns[0].len();
        let mut columns = columns.iter().map(|it| Scaled::of(it)).collect::<Result<Vec<_>, _>>()?;
        let mut normals = Vec::new();
        for step in 0..height.min(columns.len()) {
            let own = &columns[step].numbers;
            let (head, below) = (i128::from(own[step]), dot(&own[step + 1..], &own[step + 1..]));
            let lead = head + (below + head * head).isqrt() * if head < 0 { -1 } else { 1 };
            let length = (BigInt::from(below + lead * lead) << 120_u32).sqrt();
            let normal = try_collect((0..height).map(|row| {
                let part = if row == step { lead } else { own[row].into() };
                // As in LAPACK, a column with nothing below its diagonal is left as it is.
                let scaled =
                    (row >= step && below != 0).then(|| (BigInt::from(part) << 120_u32) / &length);
                scaled.and_then(|it| it.to_i64()).unwrap_or(0)
            }))?;
            columns.iter_mut().for_each(|column| reflect(&mut column.numbers, &normal));
            normals.push(normal);
        }
        Ok(Triangle { columns, normals })
    }

    /// With 60 binary places.
    pub fn at(&self, row: usize, column: usize) -> BigInt {
        let Scaled { exponent, numbers } = &self.columns[column];
        if row > column { BigInt::ZERO } else { BigInt::from(numbers[row]) << exponent }
    }

    /// The orthonormal columns that the triangle combines into the matrix.
    pub fn basis(&self) -> Vec<Vec<i64>> {
        let column = |axis: usize| {
            let mut column =
                Vec::from_iter((0..self.normals[0].len()).map(|row| i64::from(row == axis) << 60));
            self.normals.iter().rev().for_each(|normal| reflect(&mut column, normal));
            column
        };
        (0..self.normals.len()).map(column).collect()
    }

    /// The least-squares solution for each of these columns.
    pub fn solve(&self, sides: &[Vec<i32>], unit: i128) -> Result<Vec<Vec<BigInt>>, Fault> {
        let (count, limit) = (self.columns.len(), BigInt::from(1) << 150_u32);
        // The noise in a pivot grows as the pivots before it shrink.
        let pivot = |at: usize| i128::from(self.columns[at].numbers[at].abs());
        if (0..count).any(|at| pivot(at) * (0..at).map(pivot).fold(1 << 52, i128::min) <= 1 << 68) {
            return Err(Fault::WHOLE);
        }
        let solution = |side: &Vec<i32>| {
            let Scaled { exponent, mut numbers } = Scaled::of(side)?;
            self.normals.iter().for_each(|normal| reflect(&mut numbers, normal));
            let mut found = vec![BigInt::ZERO; count];
            for row in (0..count).rev() {
                let known: BigInt =
                    found.iter().zip(&self.columns).map(|(x, it)| x * it.numbers[row]).sum();
                let rest = (BigInt::from(numbers[row]) << 56_u32) - known;
                found[row] = (rest / self.columns[row].numbers[row]).clamp(-&limit, limit.clone());
            }
            let stored = |(x, column): (BigInt, &Scaled)| {
                nearest((x * unit) << exponent, 56 + column.exponent)
            };
            Ok(found.into_iter().zip(&self.columns).map(stored).collect())
        };
        sides.iter().map(solution).collect()
    }
}
