//! Jacobi rotations, on a symmetric matrix that is scaled to a norm near 2^60.

use mnc_primitives::{Bounds, Index, Reducer};

use super::lines::{Lines, PLACES, scaled_bounds};
use crate::decompose::products::for_terms;
use crate::decompose::site::Site;
use crate::decompose::tensor::{Tensor, counters};

const MOST_SWEEPS: i64 = 64;

/// By falling eigenvalue, each with 60 binary places.
pub struct Spectrum {
    pub values: Tensor,
    pub vectors: Lines,
}

impl Spectrum {
    /// The rows lie end to end.
    pub fn of(site: &mut Site, given: &Lines) -> Spectrum {
        let (n, square, [first, second]) = (&given.count, given.loops(), counters());
        let (scaled, exponent) = Lines::dense(&given.elements, &1.into(), &(n * n)).scaled(site);
        let (a, vectors) = (Lines::dense(&scaled.elements, n, n), Lines::identity(site, n, n));
        let is_open = site.variable("is_open", &[], Bounds::flag(), |b| b.number(0));
        let look = |site: &mut Site| {
            site.assign(&is_open, (&[], &square), 0.into(), |b| {
                (b.read(&second - &first).greater(0)
                    & b.read(a.at(&first, &second)).abs().greater(1 << 12))
                .reduce(Reducer::Max)
            });
        };
        look(site);
        site.repeat(MOST_SWEEPS.into(), Some(&is_open), |site, _| {
            // Each round pairs the lines whose numbers add up to it, so a sweep meets every pair.
            site.repeat(n.clone(), None, |site, round| rotate(site, &a, &vectors, &round));
            look(site);
        });
        let (by_line, lines) = (square.split_at(1), Bounds::new(0, n.fixed().unwrap_or(1024)));
        let ranks = site.temporary("ranks", by_line, |b| {
            let [own, other] = [&first, &second].map(|line| b.read(a.at(line, line)));
            (other + b.read(&second - &first).less(0))
                .greater(own)
                .reduce(Reducer::Sum)
                .within(&lines)
        });
        let order = site.temporary("order", by_line, |b| {
            b.read(ranks.at(&second))
                .equals(b.read(&first))
                .select(b.read(&second), 0)
                .reduce(Reducer::Sum)
                .within(&lines)
        });
        let line = for_terms(|b| b.read(order.at(&first)));
        let values = site.temporary("values", (&square[..1], &[]), |b| {
            b.look_up(a.at(0, 0), line(b) * b.read(n + 1)) << b.read(exponent.at(0))
        });
        let sorted = site.temporary("vectors", (&square, &[]), |b| {
            b.look_up(vectors.at(0, &second), line(b) * b.read(n))
        });
        Spectrum { values, vectors: Lines::dense(&sorted, n, n) }
    }
}

/// Each line takes the cosine of itself and the sine of its partner.
fn rotate(site: &mut Site, a: &Lines, vectors: &Lines, round: &Index) {
    let (n, square, [first, second]) = (&a.count, a.loops(), counters());
    let (lines, own) = ((&square[..1], &[][..]), Index::dense(0, &square));
    let partners = site.temporary("partners", lines, |b| {
        (b.read(round - &first) + b.read(round - &first).less(0).select(b.read(n), 0))
            .between(0, 1023)
    });
    let partner = for_terms(|b| b.read(partners.at(&first)));
    // That of the smaller of the two rotations that clear the element which the lines share.
    let tangents = site.temporary("tangents", lines, |b| {
        let (p, q) = (partner(b).min(b.read(&first)), partner(b).max(b.read(&first)));
        let [shared, low, high] = [(p, q), (p, p), (q, q)]
            .map(|(row, column)| b.look_up(a.at(0, 0), row * b.read(n) + column));
        let (shared, gap) =
            ((p.less(q) & shared.abs().greater(1 << 8)).select(shared, 0), high - low);
        ((shared << (PLACES + 1)) / (gap.abs() + (gap * gap + shared * shared * 4).root()))
            .signed_as(gap)
            .within(&scaled_bounds())
    });
    let tangent = for_terms(|b| b.read(tangents.at(&first)));
    let cosines = site.temporary("cosines", lines, |b| {
        let one = b.number(1) << (2 * PLACES);
        (one / (one + tangent(b) * tangent(b)).root()).between(0, 1 << PLACES)
    });
    let sines = site.temporary("sines", lines, |b| {
        (tangent(b) * b.read(cosines.at(&first)))
            .nearest(PLACES)
            .signed_as(b.read(&first) - partner(b))
    });
    let turn_rows = |site: &mut Site, of: &Lines| {
        site.temporary("turned", (&square, &[]), |b| {
            let other = b.look_up(of.at(0, &second), partner(b) * b.read(n));
            let sum = b.read(cosines.at(&first)) * b.read(of.at(&first, &second))
                + b.read(sines.at(&first)) * other;
            sum.nearest(PLACES).within(&scaled_bounds())
        })
    };
    let turned = turn_rows(site, vectors);
    site.copy(&vectors.elements, &turned);
    let turned = turn_rows(site, a);
    site.assign(&a.elements, (&square, &[]), own.clone(), |b| {
        let other = b.look_up(turned.at(&first * n), b.read(partners.at(&second)));
        (b.read(cosines.at(&second)) * b.read(turned.at(&own)) + b.read(sines.at(&second)) * other)
            .nearest(PLACES)
    });
}
