//! `cholesky` and `lu`, whose elements carry 28 binary places.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::elements::{Elements, Fault, try_collect};
use crate::rounding::nearest;

const GUARD: u64 = 28;

pub fn cholesky(a: &[Vec<i32>], unit: i128, result: &mut Elements) -> Result<(), Fault> {
    const LIMIT: i128 = 1 << 59;
    let mut lower: Vec<Vec<i128>> = vec![Vec::new(); a.len()];
    for column in 0..a.len() {
        let given = |row: usize| (i128::from(a[row][column]) * unit) << (2 * GUARD);
        let rest = |row: usize| {
            // The sum of that many products fits 128 bits.
            let pairs = lower[row].chunks(256).zip(lower[column].chunks(256));
            let sums =
                pairs.map(|(one, other)| one.iter().zip(other).map(|(a, b)| a * b).sum::<i128>());
            sums.fold(BigInt::from(given(row)), |rest, sum| rest - sum)
        };
        let rests = try_collect((column..a.len()).map(rest))?;
        if rests[0] <= BigInt::from(given(column).max(0).isqrt() << 8) {
            return Err(Fault::WHOLE);
        }
        let pivot = rests[0].sqrt();
        for (row, rest) in lower[column..].iter_mut().zip(rests) {
            row.extend((rest / &pivot).clamp((-LIMIT).into(), LIMIT.into()).to_i128());
        }
    }
    result.fill_matrix(|row, column| {
        lower[row].get(column).map_or(0, |&it| nearest(it, GUARD)).into()
    })
}

pub fn lu(a: &[Vec<i32>], output: i64, unit: i128, result: &mut Elements) -> Result<(), Fault> {
    /// An element that reaches it stays there, and is refused in the end.
    const LIMIT: i128 = 1 << 62;
    let widened = |(index, row): (usize, &Vec<i32>)| {
        Ok((index, try_collect(row.iter().map(|&it| i128::from(it) << GUARD))?))
    };
    let mut rows = a.iter().enumerate().map(widened).collect::<Result<Vec<_>, Fault>>()?;
    for step in 0..a.len().min(a[0].len()) {
        let largest = (step..rows.len()).rev().max_by_key(|&row| rows[row].1[step].abs());
        rows.swap(step, largest.unwrap_or(step));
        let (above, below) = rows.split_at_mut(step + 1);
        let top = &above[step].1;
        for (_, row) in below {
            let multiplier = (row[step] << 60_u32).checked_div(top[step]).unwrap_or(0);
            row[step] = multiplier;
            for (own, &top) in
                row.iter_mut().zip(top).skip(step + 1).filter(|(it, _)| it.abs() < LIMIT)
            {
                *own = (*own - nearest(multiplier * top, 60)).clamp(-LIMIT, LIMIT);
            }
        }
    }
    result.fill_matrix(|row, column| {
        BigInt::from(match output {
            0 => unit * i128::from(rows[column].0 == row),
            1 if row > column => nearest(rows[row].1[column] * unit, 60),
            1 => unit * i128::from(row == column),
            _ if row > column => 0,
            _ => nearest(rows[row].1[column], GUARD),
        })
    })
}
