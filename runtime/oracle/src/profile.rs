//! `profile_vector`, with each slot computed from its definition in big integers.

use mnc_graph::Tensor;
use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

type Rows = Vec<Vec<BigInt>>;

/// Rank, definiteness and powers are left out above this many rows or columns.
const TIER_2_SIDE: usize = 256;

pub fn profile_vector(matrix: &Tensor) -> [i128; 33] {
    let (height, width) = (matrix.shape()[0] as usize, matrix.shape()[1] as usize);
    let at = |i: usize, j: usize| i128::from(matrix.data()[i * width + j]);
    let places = || (0..height * width).map(|element| (element / width, element % width));
    let non_zero = || places().filter(|&(i, j)| at(i, j) != 0);
    let rows =
        || -> Rows { (0..height).map(|i| (0..width).map(|j| at(i, j).into()).collect()).collect() };

    let is_square = height == width;
    let everywhere =
        |holds: &dyn Fn(usize, usize) -> bool| is_square && places().all(|(i, j)| holds(i, j));
    let identity = |i: usize, j: usize| i128::from(i == j);
    let of_columns = |i, j| (0..height).map(|k| at(k, i) * at(k, j)).sum::<i128>();
    let of_rows = |i, j| (0..width).map(|k| at(i, k) * at(j, k)).sum::<i128>();
    let squared = |i, j| (0..width).map(|k| at(i, k) * at(k, j)).sum::<i128>();

    let upper = non_zero().map(|(i, j)| j.saturating_sub(i)).max().unwrap_or(0);
    let lower = non_zero().map(|(i, j)| i.saturating_sub(j)).max().unwrap_or(0);
    let (non_zeros, zeros) = (non_zero().count(), places().count() - non_zero().count());
    let is_symmetric = everywhere(&|i, j| at(i, j) == at(j, i));
    let determinant = is_square.then(|| bounded_determinant(rows())).flatten();

    let has_tier_2 = height <= TIER_2_SIDE && width <= TIER_2_SIDE;
    let rank = has_tier_2.then(|| rank(rows()));
    let is_invertible = is_square && rank == Some(height);
    let is_semidefinite = has_tier_2 && is_symmetric && is_semidefinite(rows());
    [
        height as i128,
        width as i128,
        is_square.into(),
        everywhere(&|i, j| i == j || at(i, j) == 0).into(),
        everywhere(&|i, j| at(i, j) == identity(i, j)).into(),
        everywhere(&|i, j| at(i, j) == 0).into(),
        everywhere(&|i, j| i <= j || at(i, j) == 0).into(),
        everywhere(&|i, j| i >= j || at(i, j) == 0).into(),
        (is_square && upper == 1 && lower == 1).into(),
        (is_square && upper + lower + 1 < height).into(),
        upper as i128,
        lower as i128,
        (upper + lower) as i128,
        (2 * zeros >= height * width).into(),
        non_zeros as i128,
        zeros as i128,
        is_symmetric.into(),
        everywhere(&|i, j| at(i, j) == -at(j, i)).into(),
        everywhere(&|i, j| of_columns(i, j) == identity(i, j)).into(),
        (is_symmetric || everywhere(&|i, j| of_columns(i, j) == of_rows(i, j))).into(),
        if is_square { (0..height).map(|i| at(i, i)).sum() } else { 0 },
        determinant.is_some().into(),
        determinant.unwrap_or(0),
        has_tier_2.into(),
        rank.unwrap_or(0) as i128,
        (rank == Some(height.min(width))).into(),
        (has_tier_2 && is_square && !is_invertible).into(),
        is_invertible.into(),
        (is_semidefinite && is_invertible).into(),
        is_semidefinite.into(),
        (has_tier_2 && is_square && non_zeros > 0 && has_a_zero_power(rows())).into(),
        (has_tier_2 && everywhere(&|i, j| squared(i, j) == at(i, j))).into(),
        (has_tier_2 && everywhere(&|i, j| squared(i, j) == identity(i, j))).into(),
    ]
}

/// One step of Bareiss elimination, which drops the first row and column. `pivot` is the last
/// step's on entry, and this step's on return.
fn eliminate(rows: &mut Rows, pivot: &mut BigInt) {
    let top = rows.remove(0);
    for row in rows {
        *row = (1..top.len()).map(|j| (&row[j] * &top[0] - &row[0] * &top[j]) / &*pivot).collect();
    }
    pivot.clone_from(&top[0]);
}

/// Gives `None` if a step has an operand above 10^18.
fn bounded_determinant(mut rows: Rows) -> Option<i128> {
    let (mut sign, mut pivot, largest) = (1, BigInt::one(), BigInt::from(10).pow(18));
    while !rows.is_empty() {
        let Some(position) = rows.iter().position(|row| !row[0].is_zero()) else { return Some(0) };
        if rows.len() > 1 && rows.iter().flatten().any(|value| value.abs() > largest) {
            return None;
        }
        rows.swap(0, position);
        sign *= if position == 0 { 1 } else { -1 };
        eliminate(&mut rows, &mut pivot);
    }
    Some(sign * pivot.to_i128()?)
}

fn rank(mut rows: Rows) -> usize {
    let (mut rank, mut pivot) = (0, BigInt::one());
    while rows.first().is_some_and(|row| !row.is_empty()) {
        if let Some(position) = rows.iter().position(|row| !row[0].is_zero()) {
            rows.swap(0, position);
            eliminate(&mut rows, &mut pivot);
            rank += 1;
        } else {
            drop_first_column(&mut rows);
        }
    }
    rank
}

/// No pivot of a symmetric elimination may be negative, and a zero one must head a zero row.
fn is_semidefinite(mut rows: Rows) -> bool {
    let mut pivot = BigInt::one();
    while let Some(top) = rows.first() {
        if top[0].is_positive() {
            eliminate(&mut rows, &mut pivot);
        } else if top.iter().all(Zero::is_zero) {
            rows.remove(0);
            drop_first_column(&mut rows);
        } else {
            return false;
        }
    }
    true
}

fn drop_first_column(rows: &mut Rows) {
    for row in rows {
        row.remove(0);
    }
}

/// Squares until the exponent reaches the order. A power with a trace ends the search early.
fn has_a_zero_power(mut power: Rows) -> bool {
    let (order, mut exponent) = (power.len(), 1);
    while exponent < order && (0..order).map(|i| &power[i][i]).sum::<BigInt>().is_zero() {
        let element = |i: usize, j: usize| (0..order).map(|k| &power[i][k] * &power[k][j]).sum();
        power = (0..order).map(|i| (0..order).map(|j| element(i, j)).collect()).collect();
        exponent *= 2;
    }
    power.iter().flatten().all(Zero::is_zero)
}
