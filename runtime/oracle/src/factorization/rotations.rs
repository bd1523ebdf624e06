//! Jacobi rotations, on a symmetric matrix that is scaled to a norm near 2^60.

use std::cmp::Reverse;

use num_bigint::BigInt;

use super::reflections::Scaled;
use crate::elements::Fault;
use crate::rounding::nearest;

const MOST_SWEEPS: usize = 64;

pub struct Spectrum {
    /// Diagonal, but for noise.
    matrix: Scaled,
    /// A row for each eigenvector, of length 2^60.
    vectors: Vec<i64>,
    /// The rows by falling eigenvalue.
    order: Vec<usize>,
}

/// A line takes the cosine of itself and the sine of its partner.
struct Turn {
    partner: usize,
    cosine: i128,
    sine: i128,
}

impl Turn {
    fn apply(&self, own: i64, partner: i64) -> i64 {
        nearest(self.cosine * i128::from(own) + self.sine * i128::from(partner), 60) as i64
    }
}

impl Spectrum {
    pub fn of<T: Copy + Into<BigInt>>(rows: &[Vec<T>]) -> Result<Spectrum, Fault> {
        let (n, mut matrix) = (rows.len(), Scaled::of(&rows.concat())?);
        let mut vectors = Vec::from_iter((0..n * n).map(|at| i64::from(at % (n + 1) == 0) << 60));
        let (a, mut turned) = (&mut matrix.numbers, vec![0; n * n]);
        let turn_rows = |turns: &[Turn], from: &[i64], to: &mut [i64]| {
            for ((turn, own), to) in turns.iter().zip(from.chunks(n)).zip(to.chunks_mut(n)) {
                let pairs = own.iter().zip(&from[turn.partner * n..]);
                to.iter_mut()
                    .zip(pairs)
                    .for_each(|(to, (&own, &partner))| *to = turn.apply(own, partner));
            }
        };
        for _ in 0..MOST_SWEEPS {
            if (0..n * n).all(|at| at / n >= at % n || a[at].abs() <= 1 << 12) {
                break;
            }
            // Each round pairs the lines whose numbers add up to it, so a sweep meets every pair.
            for round in 0..n {
                let turns =
                    Vec::from_iter((0..n).map(|line| turn(a, n, line, (round + n - line) % n)));
                turn_rows(&turns, &vectors, &mut turned);
                vectors.copy_from_slice(&turned);
                turn_rows(&turns, a, &mut turned);
                for (from, to) in turned.chunks(n).zip(a.chunks_mut(n)) {
                    for ((turn, &own), to) in turns.iter().zip(from).zip(to) {
                        *to = turn.apply(own, from[turn.partner]);
                    }
                }
            }
        }
        let mut order = Vec::from_iter(0..n);
        order.sort_by_key(|&line| Reverse(a[line * (n + 1)]));
        Ok(Spectrum { matrix, vectors, order })
    }

    /// With 60 binary places.
    pub fn value(&self, rank: usize) -> BigInt {
        BigInt::from(self.matrix.numbers[self.order[rank] * (self.order.len() + 1)])
            << self.matrix.exponent
    }

    pub fn vector(&self, rank: usize) -> &[i64] {
        &self.vectors[self.order[rank] * self.order.len()..][..self.order.len()]
    }
}

/// The smaller of the two rotations that clear the element which the lines share.
fn turn(a: &[i64], n: usize, line: usize, partner: usize) -> Turn {
    let (p, q) = (line.min(partner), line.max(partner));
    let [shared, gap] = [a[p * n + q], a[q * n + q] - a[p * n + p]].map(i128::from);
    if p == q || shared.abs() <= 1 << 8 {
        return Turn { partner, cosine: 1 << 60, sine: 0 };
    }
    let tangent = (shared << 61) / (gap.abs() + (gap * gap + 4 * shared * shared).isqrt())
        * if gap < 0 { -1 } else { 1 };
    let cosine = (1 << 120) / ((1 << 120) + tangent * tangent).isqrt();
    Turn { partner, cosine, sine: nearest(tangent * cosine, 60) * if line == p { -1 } else { 1 } }
}
