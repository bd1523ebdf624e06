//! The reductions.

use mnc_ops::family::Reduction;
use mnc_ops::shape::MAX_ELEMENTS;
use mnc_ops::{Key, Op};
use mnc_primitives::{Bounds, Index, Reducer};

use super::site::Site;
use super::tensor::{Tensor, counters};

pub fn decompose(site: &mut Site, kind: Reduction, op: &Op, x: &Tensor) {
    let [outer, length, inner] = match op.given(Key::Axis).map(|axis| axis as i32) {
        Some(axis) if !site.result.count.is(1) => {
            let [outer, _, inner] = site.result.around(axis);
            [outer, x.length(axis), inner]
        }
        _ => [1.into(), x.count.clone(), 1.into()],
    };
    let ([line, place, term], bounds) = (counters(), site.bounds(x));
    let element = x.at((line * &length + &term) * &inner + place);
    let most = length.fixed().unwrap_or(MAX_ELEMENTS).max(1);
    // A key has the element above the bits of its index, so the first of equal elements wins.
    let (radix, indices) = ((most as u64).next_power_of_two() as i64, Bounds::new(0, most - 1));
    site.compute((&[outer, inner], std::slice::from_ref(&length)), |b| {
        let x = b.read(element);
        match kind {
            Reduction::Sum => x.reduce(Reducer::Sum),
            Reduction::Mean => (x.reduce(Reducer::Sum) / b.read(&length)).within(&bounds),
            Reduction::Max => x.reduce(Reducer::Max),
            Reduction::Min => x.reduce(Reducer::Min),
            Reduction::Argmax => {
                let from_end =
                    b.read(Index::from(radix - 1) - term).within(&Bounds::new(0, radix - 1));
                let key = (x * radix + from_end).reduce(Reducer::Max);
                ((key ^ (radix - 1)) & (radix - 1)).within(&indices)
            }
            Reduction::Argmin => {
                let key = (x * radix + b.read(term).within(&indices)).reduce(Reducer::Min);
                (key & (radix - 1)).within(&indices)
            }
        }
    });
}
