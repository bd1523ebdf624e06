//! Ops that pick, add up or order the elements along one axis.

use mnc_ops::family::Indexing;
use mnc_ops::shape::MAX_ELEMENTS;
use mnc_ops::{Key, Op};
use mnc_primitives::{Bounds, Builder, INDEX_BITS, Index, Reducer, Step, Term};

use super::site::Site;
use super::tensor::{Tensor, counters};

pub fn decompose(site: &mut Site, kind: Indexing, op: &Op, operands: &[Tensor]) {
    let (x, [first, second, third]) = (&operands[0], counters());
    let ([outer, length, inner], bounds) = (x.around(op.get(Key::Axis) as i32), site.bounds(x));
    if let Some(indices) = operands.get(1) {
        site.require(indices, 0, &length - 1);
    }
    match kind {
        Indexing::Gather | Indexing::EmbeddingLookup => {
            // Single elements and whole slices need the lanes along different loops.
            let has_slices = inner.exceeds(1);
            for (is_due, inner) in
                [(inner.at_most(1) - &has_slices, 1.into()), (has_slices, inner.clone())]
            {
                let loops = [&outer * &is_due, operands[1].count.clone(), inner.clone()];
                if !is_due.is(0) || inner.is(0) {
                    site.compute_part((&loops, &[]), Index::dense(0, &loops), |b| {
                        let offset =
                            index(b, b.read(operands[1].at(&second)), &length) * b.read(&inner);
                        b.look_up(
                            x.at(&first * &length * &inner + &third),
                            offset.within(&x.positions()),
                        )
                    });
                }
            }
        }
        Indexing::ScatterAdd => {
            let (indices, added) = (&operands[1], &operands[2]);
            let (count, all) = (&outer * &indices.count * &inner, [x.count.clone()]);
            let terms = match added.count == count {
                true => added.clone(),
                false => site.temporary("terms", (&[count], &[]), |b| {
                    b.read(added.at(&first * added.count.exceeds(1)))
                }),
            };
            let most = Bounds::new(0, indices.count.fixed().unwrap_or(MAX_ELEMENTS));
            let (operands, sizes) =
                ([indices.buffer, terms.buffer], [outer, length, inner, indices.count.clone()]);
            let sums =
                site.step("sums", x.count.clone(), site.bounds(added) * most, |value, result| {
                    Step::Scatter { value, operands, sizes, result }
                });
            site.result = Tensor { buffer: site.result.buffer, ..x.clone() };
            site.compute((&all, &[]), |b| b.read(x.at(&first)) + b.read(sums.at(&first)));
        }
        Indexing::Cumsum => {
            let place = (first * &length + third) * &inner + second;
            site.result = Tensor { buffer: site.result.buffer, ..x.clone() };
            site.compute_part((&[outer, inner], &[length]), place.clone(), |b| {
                b.read(x.at(place)).reduce(Reducer::Sum)
            });
        }
        Indexing::Sort | Indexing::Argsort | Indexing::Topk => {
            let (is_falling, kept) =
                (kind == Indexing::Topk, op.given(Key::K).map_or(length.clone(), Index::from));
            let indices = Bounds::new(0, length.fixed().unwrap_or(MAX_ELEMENTS).max(1) - 1);
            let [keys] =
                site.shared(op, |site| {
                    let ranked = bounds.clone()
                        * Bounds::point(if is_falling { -1_i64 } else { 1 } << INDEX_BITS)
                        + indices.clone();
                    let (elements, sizes) =
                        (x.buffer, [&outer, &length, &inner, &kept].map(Index::from));
                    [site.step("keys", &outer * &inner * &kept, ranked, |value, result| {
                        Step::Sort { value, elements, is_falling, sizes, result }
                    })]
                });
            let key = keys.at((first * &inner + third) * &kept + second);
            site.compute((&[outer, kept, inner], &[]), |b| {
                match (kind == Indexing::Argsort || op.get(Key::Output) == 1, is_falling) {
                    (true, _) => (b.read(key) & ((1 << INDEX_BITS) - 1)).within(&indices),
                    (false, true) => -(b.read(key) >> INDEX_BITS),
                    (false, false) => b.read(key) >> INDEX_BITS,
                }
            });
        }
    }
}

/// An index that has been checked. A circuit goes on after a refusal, and has to stay in its memory.
pub fn index<'b>(b: &'b Builder, checked: Term<'b>, length: &Index) -> Term<'b> {
    checked.min(b.read(length - 1)).max(0)
}
