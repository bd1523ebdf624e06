//! Products, transposes and determinants.

use mnc_ops::Op;
use mnc_ops::family::Matrix;
use mnc_ops::shape::MAX_DETERMINANT_SIDE;
use mnc_primitives::{Access, BigInt, Bounds, Builder, Index, Product, Reducer, Term};

use super::products::{multiply, multiply_exactly, stacked};
use super::site::Site;
use super::tensor::{Tensor, counters, either};

pub fn decompose(site: &mut Site, kind: Matrix, op: &Op, operands: &[Tensor]) {
    let (x, [row, column], unit) = (&operands[0], counters(), site.unit);
    match kind {
        // Each element is one multiplication. Maned programs broadcast so.
        Matrix::Matmul if either(x.length(-1), operands[1].length(-2)).is(1) => {
            site.broadcast(operands, |_, factors| factors[0] * factors[1]);
        }
        Matrix::Matmul => {
            let product = product(site, x, &operands[1]);
            multiply(site, &product);
        }
        Matrix::Qmatmul => {
            let product = product(site, x, &operands[1]);
            multiply_exactly(site, &product, |sum| sum.over(unit, op.rounding()));
        }
        Matrix::Transpose => {
            let loops = [site.result.span(0, -2), site.result.length(-2), site.result.length(-1)];
            let [matrix, row, column] = counters();
            site.compute((&loops, &[]), |b| {
                b.read(x.at((matrix * &loops[2] + column) * &loops[1] + row))
            });
        }
        Matrix::Determinant => {
            let powers = Powers::of(site, x);
            let (fact, sign) = (powers.bound(powers.side), (-1_i64).pow(powers.side as u32));
            site.compute((&[], &powers.square()), |b| (powers.coefficient(b) * sign).within(&fact));
        }
        Matrix::Adjugate => {
            let (powers, loops) =
                (Powers::of(site, x), [0, 1].map(|axis| site.result.length(axis)));
            let (fact, sign) = (powers.bound(powers.side - 1), -(-1_i64).pow(powers.side as u32));
            let element = powers.latest.at(row * powers.side + column);
            site.compute((&loops, &[]), |b| (b.read(element) * sign).within(&fact));
        }
    }
}

fn product(site: &mut Site, x: &Tensor, w: &Tensor) -> Product {
    let (mut batch, mut factors) = stacked(site, [x, w]);
    let (mut rows, depth) = (x.length(-2), either(x.length(-1), w.length(-2)));
    // Matrices that all meet the same one are just more rows.
    if factors[1].is_shared() {
        (rows, batch, factors[0].strides[0]) = (rows * batch, 1.into(), 0.into());
    }
    Product { factors, batch: [batch, 1.into()], rows, depth, columns: w.length(-1), window: None }
}

/// The recurrence of Faddeev and LeVerrier: `M₁ = I`, `cₖ = -tr(A·Mₖ) / k` and `Mₖ₊₁ = A·Mₖ + cₖ·I`.
/// Each division is exact. Up to sign, the last `c` is the determinant and the last `M` the adjugate.
struct Powers {
    side: i64,
    matrix: Tensor,
    magnitude: BigInt,
    /// `Mₖ`.
    latest: Tensor,
    k: i64,
}

impl Powers {
    fn of(site: &mut Site, x: &Tensor) -> Powers {
        let (given, [row, column, term]) = (either(x.length(0), x.length(1)), counters());
        let side =
            given.fixed().map_or(MAX_DETERMINANT_SIDE, |it| it.clamp(1, MAX_DETERMINANT_SIDE));
        let square = [side, side].map(Index::from);
        let matrix = match given.is(side) {
            true => x.clone(),
            // A matrix in the corner of a larger identity keeps its minors.
            false => site.temporary("padded", (&square, &[]), |b| {
                let within = [&row, &column].map(|at| [at.clone(), given.clone()]).into();
                let own = b.read(Access { within, ..x.at(&row * &given + &column) });
                own + (!b.read(&row - &column) & !b.read(&row).less(b.read(&given)))
            }),
        };
        let latest = site.temporary("identity", (&square, &[]), |b| !b.read(&row - &column));
        let magnitude = site.bounds(x).magnitude().max(1.into());
        let mut powers = Powers { side, matrix, magnitude, latest, k: 1 };
        while powers.k < side {
            let coefficient =
                site.temporary("coefficient", (&[], &square), |b| powers.coefficient(b));
            powers.latest = site.temporary("power", (&square, &square[..1]), |b| {
                let left = b.read(powers.matrix.at(&row * side + &term));
                let right = b.read(powers.latest.at(&term * side + &column));
                let is_first_on_diagonal = !b.read((&row - &column) * side + &term);
                let addend = is_first_on_diagonal.select(b.read(coefficient.at(0)), 0);
                (left * right + addend).reduce(Reducer::Sum)
            });
            powers.k += 1;
        }
        powers
    }

    fn square(&self) -> [Index; 2] {
        [self.side; 2].map(Index::from)
    }

    fn coefficient<'b>(&self, b: &'b Builder) -> Term<'b> {
        let [row, column] = counters();
        let left = b.read(self.matrix.at(&row * self.side + &column));
        (left * b.read(self.latest.at(column * self.side + row))).reduce(Reducer::Sum) / -self.k
    }

    fn bound(&self, side: i64) -> Bounds {
        determinant_bounds(side, &self.magnitude)
    }
}

/// Leibniz's sum has `side!` terms.
pub fn determinant_bounds(side: i64, magnitude: &BigInt) -> Bounds {
    let most: BigInt = (1..=side).map(|factor| magnitude * factor).product();
    Bounds::new(-&most, most)
}
