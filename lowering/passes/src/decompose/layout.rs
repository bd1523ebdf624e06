//! The ops that only move elements.

use mnc_ops::family::Layout;
use mnc_ops::{Key, MAX_LIST, Op, Overflow, shape};
use mnc_primitives::Index;

use super::site::Site;
use super::tensor::{END, Tensor, counters, either};

pub fn decompose(site: &mut Site, kind: Layout, op: &Op, operands: &[Tensor]) {
    let (x, [row, column]) = (&operands[0], counters());
    let axis = || op.get(Key::Axis) as i32;
    match kind {
        Layout::Reshape => {
            site.result.count = either(x.count.clone(), site.result.count.clone());
            // Under saturation even a reshape changes its elements.
            if let Overflow::Saturate(..) = site.overflow {
                return site.compute((&site.result.count.alone(), &[]), |b| b.read(x.at(row)));
            }
            site.result.buffer = x.buffer;
        }
        Layout::Permute => {
            let axes = Vec::from_iter(
                shape::permutation(op, &mut [0; MAX_LIST])
                    .iter()
                    .map(|&axis| x.around(axis as i32)),
            );
            let loops = Vec::from_iter(axes.iter().map(|[_, length, _]| length.clone()));
            let step =
                |(level, [_, _, stride]): (usize, &[Index; 3])| Index::counter(level) * stride;
            let position: Index = axes.iter().enumerate().map(step).sum();
            site.compute((&loops, &[]), |b| b.read(x.at(position)));
        }
        Layout::Split | Layout::Slice => {
            let loops = [site.result.span(0, axis()), site.result.span(axis(), END)];
            let [_, length, inner] = x.around(axis());
            let first = row * length * inner + &loops[1] * op.get(Key::Index);
            site.compute((&loops, &[]), |b| b.read(x.at(first + column)));
        }
        Layout::Narrow => {
            let ([outer, length, inner], step) = (x.around(axis()), op.get(Key::Step));
            let least = step.clamp(-1, 0);
            let start = match op.given(Key::Start) {
                None if step > 0 => 0.into(),
                None => &length - 1,
                Some(start @ ..0) => (&length + start).at_least(least),
                Some(start) => (&length + least).at_most(start),
            };
            let (loops, [line, kept, place]) =
                ([outer, site.result.length(axis()), inner.clone()], counters());
            site.compute((&loops, &[]), |b| {
                b.read(x.at((line * length + start + kept * step) * inner + place))
            });
        }
        Layout::Pad => {
            let rank = op.list(Key::Before).or(op.list(Key::After)).map_or(0, <[_]>::len);
            let added = |key, axis: usize| op.list(key).map_or(0, |all| i64::from(all[axis]));
            let (mut loops, mut access) = (Vec::new(), x.at(0));
            for axis in 0..rank {
                let (length, own) =
                    (x.length(axis as i32), Index::counter(axis) - added(Key::Before, axis));
                let both = added(Key::Before, axis) + added(Key::After, axis);
                access.at = access.at * &length + &own;
                loops.push(&length + both);
                access.within.extend((both > 0).then_some([own, length]));
            }
            site.compute((&loops, &[]), |b| match op.get(Key::Fill) {
                0 => b.read(access),
                value => b.is_inside(&access).select(b.read(access), b.read(value)),
            });
        }
        Layout::Dim => {
            site.compute((&[], &[]), |b| b.read(x.length(axis())).between(0, shape::MAX_ELEMENTS))
        }
        Layout::Concat => {
            let ([outer, length, inner], mut start) = (site.result.around(axis()), Index::from(0));
            for part in operands {
                let loops = [outer.clone(), part.length(axis()) * &inner];
                let place = &row * &length * &inner + &start + &column;
                site.compute_part((&loops, &[]), place, |b| {
                    b.read(part.at(Index::dense(0, &loops)))
                });
                start = start + &loops[1];
            }
        }
    }
}
