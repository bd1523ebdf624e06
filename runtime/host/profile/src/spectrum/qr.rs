//! All eigenvalues of a general matrix, by the QR iteration with complex Wilkinson shifts.

use std::ops::Range;

use mnc_linalg::matrix::Matrix;
use num_complex::Complex64;

use crate::real::shifted;

/// An eigenvalue takes about three.
const MOST_STEPS: usize = 100;
/// After this many steps with no progress, an unrelated shift breaks the cycle.
const PATIENCE: usize = 10;

/// Gives `None` if the iteration does not settle.
pub fn eigenvalues(matrix: Matrix) -> Option<Vec<Complex64>> {
    let (side, mut real) = (matrix.rows, shifted(matrix, 0.0));
    balance(&mut real, side);
    let negligible = f64::EPSILON * real.iter().fold(0.0, |most, cell| cell.abs().max(most));
    let mut square = Square { side, cells: real.into_iter().map(Complex64::from).collect() };
    for col in 0..side {
        for row in (col + 1..side - 1).rev() {
            let rotation = Rotation::clearing(square.at(row, col), square.at(row + 1, col));
            square.rotate_rows(rotation, row, col..side);
            square.rotate_cols(rotation, row, 0..side);
        }
    }
    for last in (1..side).rev() {
        for step in 1.. {
            let is_split = |row: &usize| square.at(*row, row - 1).l1_norm() <= negligible;
            let first = (1..=last).rev().find(is_split).unwrap_or(0);
            if first == last {
                break;
            }
            if step > MOST_STEPS {
                return None;
            }
            let shift = match step % PATIENCE {
                0 => square.at(last, last) + Complex64::new(0.75, 0.5) * square.at(last, last - 1),
                _ => square.wilkinson_shift(last),
            };
            square.qr_step(first..last + 1, shift);
        }
    }
    Some(square.cells.into_iter().step_by(side + 1).collect())
}

/// Scales by powers of two, which is exact, until each row is about as large as its column.
fn balance(cells: &mut [f64], side: usize) {
    let mut is_settled = false;
    while !is_settled {
        is_settled = true;
        for line in 0..side {
            let others = || (0..side).filter(|&other| other != line);
            let row: f64 = others().map(|col| cells[line * side + col].abs()).sum();
            let col: f64 = others().map(|row| cells[row * side + line].abs()).sum();
            let factor = libm::scalbn(1.0, (libm::frexp(row).1 - libm::frexp(col).1) / 2);
            if row.min(col) > f64::EPSILON && row / factor + col * factor < 0.95 * (row + col) {
                is_settled = false;
                others().for_each(|col| cells[line * side + col] /= factor);
                others().for_each(|row| cells[row * side + line] *= factor);
            }
        }
    }
}

/// A unitary map of two neighbouring rows.
#[derive(Clone, Copy)]
struct Rotation(Complex64, Complex64);

impl Rotation {
    /// The one that makes `below` zero.
    fn clearing(above: Complex64, below: Complex64) -> Rotation {
        if below.norm_sqr() < f64::MIN_POSITIVE {
            return Rotation(1.0.into(), 0.0.into());
        }
        let length = (above.norm_sqr() + below.norm_sqr()).sqrt();
        Rotation(above / length, below / length)
    }
}

struct Square {
    side: usize,
    cells: Vec<Complex64>,
}

impl Square {
    fn at(&self, row: usize, col: usize) -> Complex64 {
        self.cells[row * self.side + col]
    }

    fn rotate_rows(&mut self, Rotation(c, s): Rotation, row: usize, cols: Range<usize>) {
        let (above, below) = self.cells[row * self.side..].split_at_mut(self.side);
        for (a, b) in above[cols.clone()].iter_mut().zip(&mut below[cols]) {
            (*a, *b) = (c.conj() * *a + s.conj() * *b, c * *b - s * *a);
        }
    }

    /// The inverse of `rotate_rows`, from the right.
    fn rotate_cols(&mut self, Rotation(c, s): Rotation, col: usize, rows: Range<usize>) {
        for row in self.cells.chunks_exact_mut(self.side).take(rows.end).skip(rows.start) {
            let (a, b) = (row[col], row[col + 1]);
            (row[col], row[col + 1]) = (a * c + b * s, b * c.conj() - a * s.conj());
        }
    }

    /// Works on one diagonal block alone, since what lies beside it changes no eigenvalue.
    fn qr_step(&mut self, block: Range<usize>, shift: Complex64) {
        let side = self.side;
        block.clone().for_each(|index| self.cells[index * (side + 1)] -= shift);
        let clear = |row| {
            let rotation = Rotation::clearing(self.at(row, row), self.at(row + 1, row));
            self.rotate_rows(rotation, row, row..block.end);
            self.cells[(row + 1) * side + row] = 0.0.into();
            (row, rotation)
        };
        for (col, rotation) in Vec::from_iter((block.start..block.end - 1).map(clear)) {
            self.rotate_cols(rotation, col, block.start..col + 2);
        }
        block.for_each(|index| self.cells[index * (side + 1)] += shift);
    }

    /// The eigenvalue of the trailing 2 × 2 block that is nearer to its last element.
    fn wilkinson_shift(&self, last: usize) -> Complex64 {
        let corner = self.at(last, last);
        let half = (self.at(last - 1, last - 1) - corner) / 2.0;
        let root = square_root(half * half + self.at(last - 1, last) * self.at(last, last - 1));
        let is_plus_nearer = (half + root).norm_sqr() < (half - root).norm_sqr();
        corner + if is_plus_nearer { half + root } else { half - root }
    }
}

/// Either root. A library's would go through angles, which machines round differently.
fn square_root(z: Complex64) -> Complex64 {
    let larger = ((z.norm_sqr().sqrt() + z.re.abs()) / 2.0).sqrt();
    let smaller = if larger > 0.0 { z.im / (2.0 * larger) } else { 0.0 };
    if z.re >= 0.0 { Complex64::new(larger, smaller) } else { Complex64::new(smaller, larger) }
}
