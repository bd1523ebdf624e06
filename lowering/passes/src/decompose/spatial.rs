//! Convolution and pooling.

use mnc_ops::family::Spatial;
use mnc_ops::{Key, Op};
use mnc_primitives::{Index, Product, Reducer, Window};

use super::site::Site;
use super::tensor::{Tensor, counters};

pub fn decompose(site: &mut Site, kind: Spatial, op: &Op, operands: &[Tensor]) {
    let (x, stride) = (&operands[0], op.get(Key::Stride));
    let plane = |tensor: &Tensor| [-2, -1].map(|axis| tensor.length(axis));
    let (image, result) = (plane(x), plane(&site.result));
    let pool = |site: &mut Site, reducer: Reducer| {
        let (side, bounds) = (op.get(Key::KernelSize), site.bounds(x));
        let [channel, row, column, down, across] = counters();
        let element = x
            .at((channel * &image[0] + row * stride + down) * &image[1] + column * stride + across);
        let outer = [site.result.span(0, -2), result[0].clone(), result[1].clone()];
        site.compute((&outer, &[side; 2].map(Index::from)), |b| {
            let total = b.read(element).reduce(reducer);
            if reducer == Reducer::Sum {
                (total / b.read(side * side)).within(&bounds)
            } else {
                total
            }
        });
    };
    match kind {
        Spatial::Maxpool2d => pool(site, Reducer::Max),
        Spatial::Avgpool2d => pool(site, Reducer::Sum),
        Spatial::Conv2d => {
            let (weights, padding) = (&operands[1], op.get(Key::Padding));
            let (channels, kernel) = (weights.length(1), plane(weights));
            let window = Window { channels, image, kernel, result, stride, padding };
            let factors = [weights.buffer, x.buffer];
            site.multiply(&Product::over_windows(factors, weights.length(0), window));
        }
    }
}
