//! Ops that slide a window over an image.

use std::ops::Range;

use mnc_graph::Tensor;
use mnc_ops::family::Spatial;
use mnc_ops::{Key, Op};

use crate::elements::{Elements, Fault};

pub fn compute(
    kind: Spatial,
    op: &Op,
    operands: &[&Tensor],
    result: &mut Elements,
) -> Result<(), Fault> {
    let image = Planes::of(operands[0]);
    let (height, width) = (result.length_from_end(1), result.length_from_end(0));
    let (stride, padding) = (op.get(Key::Stride), op.get(Key::Padding));
    result.fill(|element| {
        let plane = (element / width / height) as i64;
        let top = (element / width % height) as i64 * stride - padding;
        let left = (element % width) as i64 * stride - padding;
        let side = op.get(Key::KernelSize);
        let cells = (top..top + side).flat_map(|y| (left..left + side).map(move |x| (y, x)));
        let window = cells.map(|(y, x)| image.at(plane, y, x));
        match kind {
            Spatial::Conv2d => convolve(&image, operands[1], plane, top, left),
            Spatial::Maxpool2d => window.fold(i128::MIN, i128::max),
            Spatial::Avgpool2d => window.sum::<i128>() / i128::from(side * side),
        }
    })
}

/// Applies one filter with its corner at `top` and `left`, which may lie outside the image.
fn convolve(image: &Planes, kernel: &Tensor, filter: i64, top: i64, left: i64) -> i128 {
    let (channels, weights) = (kernel.shape()[1], Planes::of(kernel));
    let rows = overlap(top, weights.height, image.height);
    let columns = overlap(left, weights.width, image.width);
    // An empty tensor may still have billions of channels or rows to walk.
    if rows.is_empty() || columns.is_empty() {
        return 0;
    }
    let mut total = 0;
    for channel in 0..channels {
        for y in rows.clone() {
            for x in columns.clone() {
                let weight = weights.at(filter * channels + channel, y - top, x - left);
                total += image.at(channel, y, x) * weight;
            }
        }
    }
    total
}

/// The coordinates of a window that lie inside the image. Padding adds nothing to a sum.
fn overlap(start: i64, window: i64, image: i64) -> Range<i64> {
    start.max(0)..(start + window).min(image)
}

/// A tensor seen as a stack of its last two axes.
struct Planes<'a> {
    data: &'a [i32],
    height: i64,
    width: i64,
}

impl<'a> Planes<'a> {
    fn of(tensor: &'a Tensor) -> Self {
        let &[height, width] = tensor.shape().last_chunk().expect("the shape rule asks for rank 2");
        Planes { data: tensor.data(), height, width }
    }

    fn at(&self, plane: i64, y: i64, x: i64) -> i128 {
        self.data[((plane * self.height + y) * self.width + x) as usize].into()
    }
}
