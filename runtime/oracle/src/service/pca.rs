//! The payload of a pca, and its parts.

use std::cmp::Reverse;

use mnc_descriptors::model::{LOADING_BITS, Model};
use mnc_ops::shape::PcaPart;
use mnc_ops::{Key, Op};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Row, halves, least};
use crate::elements::{Elements, Fault};
use crate::rounding::rounded_quotient;

/// 1, for tangents and sines. Eigenvalues and vectors have one bit less.
const ONE: i128 = 1 << 62;

pub fn fit(rows: &[Row], components: usize, unit: i128) -> Row {
    let (n, side) = (rows.len() as i128, rows[0].len());
    let sums: Row = (0..side).map(|j| rows.iter().map(|row| row[j]).sum()).collect();
    let covariance = |i: usize, j: usize| {
        n * rows.iter().map(|row| row[i] * row[j]).sum::<i128>() - sums[i] * sums[j]
    };
    let trace: i128 = (0..side).map(|j| covariance(j, j)).sum();
    // The trace is scaled to have just 61 bits.
    let bits = BigInt::from(trace).bits();
    let narrow = |value: BigInt| value.to_i128().expect("it is at most the trace");
    let scaled = |value: i128| narrow((BigInt::from(value) << 61) >> bits);
    let unscaled =
        |value: i128| narrow(rounded_quotient(BigInt::from(value) << bits, (ONE / 2).into()));
    let variance = |spread: i128| halves(rounded_quotient(spread, n * (n - 1) * unit));

    let mut matrix = square(side, |i, j| scaled(covariance(i, j)));
    let rotations = diagonalize(&mut matrix, components);

    let centre = sums.iter().flat_map(|sum| halves(sum * (1 << LOADING_BITS) / n)).collect();
    let (mut loadings, mut variances, mut explained) = (Vec::new(), Vec::new(), Vec::new());
    for &index in &falling(&matrix)[..components] {
        let rounded = |&value| rounded_quotient(value, (ONE / 2) >> LOADING_BITS);
        let vector: Row = eigenvector(index, side, &rotations).iter().map(rounded).collect();
        let sign = vector[least(vector.iter().map(|loading| -loading.abs()))].signum();
        loadings.extend(vector.iter().map(|loading| sign * loading));
        let value = matrix[index][index].max(0);
        variances.extend(variance(unscaled(value)));
        explained.extend(halves(rounded_quotient(100 * unit * value, scaled(trace).max(1))));
    }
    [centre, loadings, variances, explained, variance(trace).to_vec()].concat()
}

fn square(side: usize, element: impl Fn(usize, usize) -> i128) -> Vec<Row> {
    (0..side).map(|i| (0..side).map(|j| element(i, j)).collect()).collect()
}

fn falling(matrix: &[Row]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..matrix.len());
    order.sort_by_key(|&i| Reverse(matrix[i][i]));
    order
}

/// Two indices, a sine, and the tangent of half the angle.
type Rotation = (usize, usize, i128, i128);

fn diagonalize(matrix: &mut [Row], components: usize) -> Vec<Rotation> {
    let (side, mut rotations, mut bar) = (matrix.len(), Vec::new(), 1 << 58);
    loop {
        let (order, mut is_done) = (falling(matrix), true);
        let last = order[components - 1];
        for (i, j) in (0..side).flat_map(|i| (i + 1..side).map(move |j| (i, j))) {
            let (p, q) = (order[i], order[j]);
            let (size, larger) = (matrix[p][q].abs(), matrix[p][p].max(matrix[q][q]));
            let is_small = size <= 4 * side as i128 || size <= larger >> 32;
            let stays_behind = larger + 2 * side as i128 * size <= matrix[last][last];
            if is_small || (i >= components && stays_behind) {
                continue;
            }
            is_done = false;
            if size >= bar && rotations.len() < 12 * side * side {
                rotations.push(rotate(matrix, p, q));
            }
        }
        if is_done || rotations.len() == 12 * side * side {
            return rotations;
        }
        bar /= 4;
    }
}

fn rotate(matrix: &mut [Row], p: usize, q: usize) -> Rotation {
    let (between, gap) = (matrix[p][q], matrix[q][q] - matrix[p][p]);
    let hypotenuse = (4 * between * between + gap * gap).isqrt();
    let tangent = if gap < 0 { -1 } else { 1 } * 2 * between * ONE / (gap.abs() + hypotenuse);
    let secant = (ONE * ONE + tangent * tangent).isqrt();
    let (sine, half_tangent) = (tangent * ONE / secant, tangent * ONE / (ONE + secant));
    for r in (0..matrix.len()).filter(|&r| r != p && r != q) {
        (matrix[p][r], matrix[q][r]) = turn(matrix[p][r], matrix[q][r], sine, half_tangent);
        (matrix[r][p], matrix[r][q]) = (matrix[p][r], matrix[q][r]);
    }
    matrix[p][p] -= times(between, tangent);
    matrix[q][q] += times(between, tangent);
    (matrix[p][q], matrix[q][p]) = (0, 0);
    (p, q, sine, half_tangent)
}

/// An axis of the diagonal matrix, turned back by every rotation.
fn eigenvector(index: usize, side: usize, rotations: &[Rotation]) -> Row {
    let mut vector = vec![0; side];
    vector[index] = ONE / 2;
    for &(p, q, sine, half_tangent) in rotations.iter().rev() {
        (vector[p], vector[q]) = turn(vector[p], vector[q], -sine, -half_tangent);
    }
    vector
}

fn turn(x: i128, y: i128, sine: i128, half_tangent: i128) -> (i128, i128) {
    let x = x - times(y, half_tangent);
    let y = y + times(x, sine);
    (x - times(y, half_tangent), y)
}

fn times(value: i128, factor: i128) -> i128 {
    (value * factor).div_euclid(ONE)
}

pub fn part(op: &Op, model: &Model, result: &mut Elements) -> Result<(), Fault> {
    let components = op.get(Key::Components) as usize;
    let pca = model.as_pca(components).map_err(Fault::Model)?;
    result.fill(|element| match PcaPart::of(op).expect("the shape rule has checked the index") {
        PcaPart::Loadings => {
            let loading =
                pca.loadings[element % components * model.features + element / components];
            rounded_quotient(i128::from(loading) * i128::from(model.unit()), 1 << LOADING_BITS)
        }
        PcaPart::Variance => pca.variances[element].get().into(),
        PcaPart::Explained => pca.explained[element].get().into(),
        PcaPart::Total => pca.total.get().into(),
    })
}
