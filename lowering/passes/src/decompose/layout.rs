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
                return site.compute((&[site.result.count.clone()], &[]), |b| b.read(x.at(row)));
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
