//! `cholesky` and `lu`, whose elements carry 28 binary places.

use mnc_ops::{Key, Op};
use mnc_primitives::{Bounds, Index, Reducer};

use super::lines::{Lines, PLACES, first_largest};
use crate::decompose::products::for_terms;
use crate::decompose::site::Site;
use crate::decompose::tensor::counters;

const GUARD: i64 = 28;

pub fn cholesky(site: &mut Site, a: &Lines) {
    const LIMIT: i64 = 1 << 59;
    let (n, square, unit, [row, term]) = (&a.count, a.loops(), site.unit, counters());
    let lower = site.variable("lower", &square, Bounds::new(-LIMIT, LIMIT), |b| b.number(0));
    site.repeat(n.clone(), None, |site, column| {
        // The loops are over the rows from the diagonal down.
        let (rows, own) = ([n - &column], &row + &column);
        let known =
            site.variable("known", &square[..1], Bounds::of_width(160, true), |b| b.number(0));
        site.assign(&known, (&rows, &column.alone()), row.clone(), |b| {
            (b.read(lower.at(&own * n + &term)) * b.read(lower.at(&column * n + &term)))
                .reduce(Reducer::Sum)
        });
        let given = for_terms(|b| (b.read(a.at(&column, &column)) * unit) << (2 * GUARD));
        let fails = site.temporary("fails", (&[], &[]), |b| {
            !(given(b) - b.read(known.at(0))).greater(given(b).root() << 8)
        });
        site.require(&fails, 0, 0);
        let pivot =
            site.temporary("pivot", (&[], &[]), |b| (given(b) - b.read(known.at(0))).root());
        site.assign(&lower, (&rows, &[]), &own * n + &column, |b| {
            let rest =
                ((b.read(a.at(&own, &column)) * unit) << (2 * GUARD)) - b.read(known.at(&row));
            (rest / b.read(pivot.at(0))).clamp(-LIMIT, LIMIT)
        });
    });
    site.compute((&square, &[]), |b| b.read(lower.at(Index::dense(0, &square))).nearest(GUARD));
}

pub fn lu(site: &mut Site, op: &Op, a: &Lines) {
    /// An element that reaches it stays there, and is refused in the end.
    const LIMIT: i64 = 1 << 62;
    let ([row, column], all, width, unit) = (counters(), a.loops(), &a.length, site.unit);
    let (rows, own) = (&all[..1], Index::dense(0, &all));
    // The multipliers lie below the diagonal, and the rows' first places stand beside them.
    let [both, order] = site.shared(op, |site| {
        let both = site.variable("rows", &all, Bounds::new(-LIMIT, LIMIT), |b| {
            b.read(a.at(&row, &column)) << GUARD
        });
        let order = site.variable("order", rows, a.elements.positions(), |b| b.read(&row));
        site.repeat(a.count.at_most(width), None, |site, step| {
            let pivot = site.temporary("pivot", (&[], rows), |b| {
                first_largest(
                    b.read(&row - &step)
                        .less(0)
                        .select(-1, b.read(both.at(&row * width + &step)).abs()),
                    b.read(&row),
                )
            });
            let source = for_terms(|b| {
                let (own, step, pivot) = (b.read(&row), b.read(&step), b.read(pivot.at(0)));
                own.equals(step).select(pivot, own.equals(pivot).select(step, own))
            });
            let moved = site.temporary("moved", (rows, &[]), |b| b.look_up(order.at(0), source(b)));
            site.copy(&order, &moved);
            let swapped = site.temporary("swapped", (&all, &[]), |b| {
                b.look_up(both.at(&column), source(b) * b.read(width))
            });
            let multipliers = site.temporary("multipliers", (rows, &[]), |b| {
                let [own, top] = [&row, &step].map(|row| b.read(swapped.at(row * width + &step)));
                (b.read(&row - &step).greater(0).select(own << PLACES, 0) / top)
                    .between(-1 << PLACES, 1 << PLACES)
            });
            site.assign(&both, (&all, &[]), own.clone(), |b| {
                let (old, multiplier) = (b.read(swapped.at(&own)), b.read(multipliers.at(&row)));
                let less = (old
                    - (multiplier * b.read(swapped.at(&step * width + &column))).nearest(PLACES))
                .clamp(-LIMIT, LIMIT);
                let (is_below, past) = (b.read(&row - &step).greater(0), b.read(&column - &step));
                (is_below & !past)
                    .select(multiplier, (past.greater(0) & old.abs().less(LIMIT)).select(less, old))
            });
        });
        [both, order]
    });
    let result = [0, 1].map(|axis| site.result.length(axis));
    site.compute((&result, &[]), |b| {
        let (element, below) =
            (|| b.read(both.at(&row * width + &column)), || b.read(&row - &column));
        match op.get(Key::Output) {
            0 => b.read(order.at(&column)).equals(b.read(&row)) * unit,
            1 => below()
                .greater(0)
                .select((element() * unit).nearest(PLACES), !below() * unit)
                .between(-unit, unit),
            _ => below().greater(0).select(0, element().nearest(GUARD)),
        }
    });
}
