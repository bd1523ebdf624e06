//! Householder reflections, on columns that are each scaled to a length near 2^60.

use mnc_ops::Op;
use mnc_primitives::{BigInt, Bounds, Builder, Index, Reducer, Term};

use super::lines::{Lines, PLACES, scaled_bounds};
use crate::decompose::site::Site;
use crate::decompose::tensor::{Tensor, counters};

/// A matrix, reflected until nothing is left below its diagonal.
pub struct Triangle {
    pub columns: Lines,
    exponents: Tensor,
    /// The normal of each mirror, of length 2^60 or 0.
    normals: Lines,
}

impl Triangle {
    pub fn shared(site: &mut Site, op: &Op, columns: &Lines) -> Triangle {
        Triangle::from_parts(columns, site.shared(op, |site| Triangle::parts(site, columns)))
    }

    pub fn from_parts(
        Lines { count, length, .. }: &Lines,
        [columns, exponents, normals]: [Tensor; 3],
    ) -> Triangle {
        Triangle {
            columns: Lines::dense(&columns, count, length),
            exponents,
            normals: Lines::dense(&normals, &count.at_most(length), length),
        }
    }

    pub fn parts(site: &mut Site, given: &Lines) -> [Tensor; 3] {
        let ((columns, exponents), steps, [row]) =
            (given.scaled(site), given.count.at_most(&given.length), counters());
        let rows = [given.length.clone()];
        let normals = site.variable(
            "normals",
            &[steps.clone(), given.length.clone()],
            scaled_bounds(),
            |b| b.number(0),
        );
        site.repeat(steps, None, |site, step| {
            let below = site.temporary("below", (&[], &rows), |b| {
                let element =
                    b.read(&row - &step).greater(0).select(b.read(columns.at(&step, &row)), 0);
                (element * element).reduce(Reducer::Sum)
            });
            let lead = site.temporary("lead", (&[], &[]), |b| {
                let head = b.read(columns.at(&step, &step));
                head + (b.read(below.at(0)) + head * head).root().signed_as(head)
            });
            // As in LAPACK, a column with nothing below its diagonal is left as it is.
            let length = site.temporary("length", (&[], &[]), |b| {
                let [below, lead] = [&below, &lead].map(|it| b.read(it.at(0)));
                below.select(((below + lead * lead) << (2 * PLACES)).root(), 0)
            });
            site.assign(&normals, (&rows, &[]), &step * &given.length + &row, |b| {
                let part = b
                    .read(&row - &step)
                    .select(b.read(columns.at(&step, &row)), b.read(lead.at(0)));
                (b.read(&row - &step).less(0).select(0, part) << (2 * PLACES))
                    / b.read(length.at(0))
            });
            reflect(site, &columns, &normals, &step);
        });
        [columns.elements, exponents, normals]
    }

    /// With 60 binary places.
    pub fn at<'b>(&self, b: &'b Builder, row: &Index, column: &Index) -> Term<'b> {
        b.read(row - column).greater(0).select(0, b.read(self.columns.at(column, row)))
            << b.read(self.exponents.at(column))
    }

    /// The orthonormal columns that the triangle combines into the matrix.
    pub fn basis(&self, site: &mut Site) -> Lines {
        let Lines { elements: normals, count, length, .. } = &self.normals;
        let basis = Lines::identity(site, count, length);
        site.repeat(count.clone(), None, |site, round| {
            reflect(site, &basis, normals, &(count - 1 - round))
        });
        basis
    }

    /// Computes the result: the least-squares solution for each of these columns.
    pub fn solve(&self, site: &mut Site, sides: &Lines) {
        /// The binary places of an unknown, and the bits of the largest that could give an int32.
        const FRACTION: i64 = 56;
        const LIMIT: i64 = 150;
        let (count, unit, [first, second]) = (&self.columns.count, site.unit, counters());
        // The noise in a pivot grows as the pivots before it shrink.
        let all = std::slice::from_ref(count);
        let least = site.temporary("least", (all, all), |b| {
            let pivot = b.read(self.columns.at(&second, &second)).abs();
            b.read(&second)
                .less(b.read(&first))
                .select(pivot, 1 << 52)
                .min(1 << 52)
                .reduce(Reducer::Min)
        });
        let is_lost = site.temporary("is_lost", (all, &[]), |b| {
            let pivot = b.read(self.columns.at(&first, &first)).abs();
            !(pivot * b.read(least.at(&first))).greater(b.number(1) << 68)
        });
        site.require(&is_lost, 0, 0);
        let (sides, exponents) = sides.scaled(site);
        site.repeat(count.clone(), None, |site, step| {
            reflect(site, &sides, &self.normals.elements, &step)
        });
        let (all, limit) = ([sides.count.clone(), count.clone()], BigInt::from(1) << LIMIT);
        let found = site.variable("found", &all, Bounds::new(-&limit, limit), |b| b.number(0));
        site.repeat(count.clone(), None, |site, round| {
            let row = count - 1 - round;
            let known = site.temporary("known", all.split_at(1), |b| {
                (b.read(found.at(Index::dense(0, &all))) * b.read(self.columns.at(&second, &row)))
                    .reduce(Reducer::Sum)
            });
            site.assign(&found, (&all[..1], &[]), &first * count + &row, |b| {
                let (rest, limit) = (
                    (b.read(sides.at(&first, &row)) << FRACTION) - b.read(known.at(&first)),
                    b.number(1) << LIMIT,
                );
                (rest / b.read(self.columns.at(&row, &row))).clamp(-limit, limit)
            });
        });
        site.compute((&[count.clone(), sides.count.clone()], &[]), |b| {
            let scaled = (b.read(found.at(&second * count + &first)) * unit)
                << b.read(exponents.at(&second));
            scaled.nearest(b.read(self.exponents.at(&first)) + FRACTION)
        });
    }
}

/// Mirrors each line, by one of the normals.
fn reflect(site: &mut Site, lines: &Lines, normals: &Tensor, which: &Index) {
    let (loops, [line, place]) = (lines.loops(), counters());
    let (own, normal) = (lines.at(&line, &place), normals.at(which * &lines.length + place));
    let twice_along = site.temporary("along", loops.split_at(1), |b| {
        (b.read(own.clone()) * b.read(normal.clone()))
            .reduce(Reducer::Sum)
            .nearest(PLACES - 1)
            .between(-4 << PLACES, 4 << PLACES)
    });
    site.assign(&lines.elements, (&loops, &[]), own.at.clone(), |b| {
        b.read(own) - (b.read(normal) * b.read(twice_along.at(line))).nearest(PLACES)
    });
}
