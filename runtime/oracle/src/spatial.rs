//! Ops that slide a window over an image.

use mnc_graph::Tensor;
use mnc_ops::family::Spatial;
use mnc_ops::shape::{self, Sweep};
use mnc_ops::{Key, Op};

use crate::coordinates;
use crate::elements::{Elements, Fault};
use crate::rounding::{quotient, rounded_quotient};

pub fn compute(
    kind: Spatial,
    op: &Op,
    operands: &[&Tensor],
    unit: i128,
    result: &mut Elements,
) -> Result<(), Fault> {
    let (rank, shape, image) = (shape::window_rank(kind), result.shape(), operands[0].data());
    let [plane, grid] = [operands[0].shape(), &shape].map(|all| &all[all.len() - rank..]);
    let [pixels, places] = [plane, grid].map(|lengths| shape::count(lengths) as usize);
    let window = Vec::from_iter((0..rank).map(|axis| match operands.get(1) {
        Some(kernel) => kernel.shape()[2 + axis],
        None => op.size(Key::KernelSize, axis),
    }));
    result.fill(|element| {
        // Each tap that lies inside the image, as an index of the window and one of the plane.
        let mut taps = vec![(0, 0)];
        for (axis, place) in coordinates::of(element % places, grid).into_iter().enumerate() {
            let along = match kind == Spatial::AdaptiveAvgpool2d {
                true => share(place, grid[axis], plane[axis]),
                false => swept(Sweep::of(op, axis, rank), place, window[axis], plane[axis]),
            };
            let both = |&(tap, pixel): &(i64, i64)| {
                let [taps, pixels] = [window[axis], plane[axis]];
                along.iter().map(move |(own, at)| (tap * taps + own, pixel * pixels + at))
            };
            taps = taps.iter().flat_map(both).collect();
        }
        let (own, count) = (element / places, taps.len() as i128);
        let values =
            taps.iter().map(|&(_, pixel)| i128::from(image[own * pixels + pixel as usize]));
        let weighted = || -> i128 {
            let (kernel, groups) = (operands[1], op.get(Key::Groups) as usize);
            let [filters, depth] = [0, 1].map(|axis| kernel.shape()[axis] as usize);
            let (filter, size) = (own % filters, shape::count(&window) as usize);
            let first = (own / filters * groups + filter / (filters / groups)) * depth;
            let channel = |channel: usize| -> i128 {
                let weights = &kernel.data()[(filter * depth + channel) * size..];
                let plane = &image[(first + channel) * pixels..];
                let term = |&(tap, pixel): &(i64, i64)| {
                    i128::from(weights[tap as usize]) * i128::from(plane[pixel as usize])
                };
                taps.iter().map(term).sum()
            };
            // An empty tensor may still have billions of channels to walk.
            (0..depth).take_while(|_| !taps.is_empty()).map(channel).sum()
        };
        match kind {
            Spatial::Maxpool2d => values.fold(i128::MIN, i128::max),
            Spatial::Avgpool2d => values.sum::<i128>() / count,
            Spatial::AdaptiveAvgpool2d => rounded_quotient(values.sum(), count),
            Spatial::Conv1d | Spatial::Conv2d | Spatial::Conv3d => weighted(),
            Spatial::Qconv1d | Spatial::Qconv2d | Spatial::Qconv3d => {
                quotient(weighted(), unit, op.rounding())
            }
        }
    })
}

/// The taps of a window that lie inside the image, each with its place there.
fn swept(sweep: Sweep, place: i64, window: i64, length: i64) -> Vec<(i64, i64)> {
    let start = place * sweep.stride - sweep.before;
    let taps = (-start / sweep.dilation).max(0)..window.min((length - start) / sweep.dilation + 1);
    taps.map(|tap| (tap, start + tap * sweep.dilation))
        .filter(|(_, at)| (0..length).contains(at))
        .collect()
}

/// What one of `parts` windows covers of an axis. Neighbours may overlap.
fn share(place: i64, parts: i64, length: i64) -> Vec<(i64, i64)> {
    (place * length / parts..((place + 1) * length + parts - 1) / parts).map(|at| (0, at)).collect()
}
