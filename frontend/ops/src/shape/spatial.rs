//! The shape rules of the convolutions and pools.

use super::{Checked, Dimensions, ShapeError, UNKNOWN, admits, divides, misfit, need, parameter};
use crate::family::Spatial;
use crate::{Holds, Key, Op};

/// How a window moves along one axis of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sweep {
    pub stride: i64,
    pub dilation: i64,
    /// The padding on each side. A negative one crops.
    pub before: i64,
    pub after: i64,
}

impl Sweep {
    /// That of one of the window's `rank` axes.
    pub fn of(op: &Op, axis: usize, rank: usize) -> Sweep {
        let padding = |side| op.size(Key::Padding, axis) + op.size(Key::Pads, side);
        Sweep {
            stride: op.size(Key::Stride, axis),
            dilation: op.size(Key::Dilation, axis).max(1),
            before: padding(axis),
            after: padding(rank + axis),
        }
    }
}

/// How many axes the op's windows have.
pub fn window_rank(kind: Spatial) -> usize {
    match kind {
        Spatial::Conv1d | Spatial::Qconv1d => 1,
        Spatial::Conv2d
        | Spatial::Qconv2d
        | Spatial::Maxpool2d
        | Spatial::Avgpool2d
        | Spatial::AdaptiveAvgpool2d => 2,
        Spatial::Conv3d | Spatial::Qconv3d => 3,
    }
}

pub(super) fn rule(
    kind: Spatial,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let (image, rank) = (operands[0], window_rank(kind));
    let (images, kernels) = [
        ("a signal of shape [C,L] or [N,C,L]", "a kernel of shape [O,C,K]"),
        ("an image of shape [H,W], [C,H,W] or [N,C,H,W]", "a kernel of shape [O,C,KH,KW]"),
        ("a volume of shape [C,D,H,W] or [N,C,D,H,W]", "a kernel of shape [O,C,KD,KH,KW]"),
    ][rank - 1];
    need(
        image.len() == rank + 1 || image.len() == rank + 2 || (rank, image.len()) == (2, 2),
        images,
    )?;
    let (leading, plane) = image.split_at(image.len() - rank);
    if let Some(kernel) = operands.get(1) {
        need(kernel.len() == rank + 2, kernels)?;
        let (&channels, batch) = leading.split_last().unwrap_or((&1, &[]));
        let splits = |groups| divides(groups, channels) && divides(groups, kernel[0]);
        let groups = parameter(op, Key::Groups, splits, "divide the channels and the filters")?;
        let wanted = if groups == 1 {
            "as many channels in the kernel as in the image"
        } else {
            "as many channels in the kernel as in each group"
        };
        need(admits(&[channels.div_euclid(groups)], &kernel[1..2]), wanted)?;
        result.extend(batch);
        result.extend(&kernel[..1]);
    } else {
        result.extend(leading);
    }
    check_sizes(op, rank)?;
    for (axis, &length) in plane.iter().enumerate() {
        let Sweep { stride, dilation, before, after } = Sweep::of(op, axis, rank);
        let window = match kind {
            Spatial::Conv1d
            | Spatial::Conv2d
            | Spatial::Conv3d
            | Spatial::Qconv1d
            | Spatial::Qconv2d
            | Spatial::Qconv3d => operands[1][2 + axis],
            Spatial::Maxpool2d | Spatial::Avgpool2d => {
                let window = op.size(Key::KernelSize, axis);
                // Otherwise a window could hold nothing but padding.
                if let Some(pad) =
                    [before, after].into_iter().find(|pad| !(0..window).contains(pad))
                {
                    return Err(ShapeError::Parameter(
                        Key::Pads,
                        pad,
                        "be 0 or more, and less than kernel_size",
                    ));
                }
                need(length != 0, "a window that fits the image")?;
                window
            }
            Spatial::AdaptiveAvgpool2d => {
                need(length != 0, "an image that is not empty")?;
                result.extend(&[op.size(Key::OutputSize, axis)]);
                continue;
            }
        };
        if length == UNKNOWN || window == UNKNOWN {
            result.extend(&[UNKNOWN]);
            continue;
        }
        let slack = length + before + after - ((window - 1) * dilation + 1).max(0);
        need(slack >= 0, "a window that fits the image")?;
        result.extend(&[slack / stride + 1]);
    }
    Ok(())
}

fn check_sizes(op: &Op, rank: usize) -> Checked {
    need(op.list(Key::Padding).and(op.list(Key::Pads)).is_none(), "padding or pads, not both")?;
    for key in op.kind.keys().filter(|key| key.holds() == Holds::Sizes) {
        let needed = if key == Key::Pads { 2 * rank } else { rank };
        if let Some(found) = op.list(key).map(<[_]>::len).filter(|&it| it != 1 && it != needed) {
            return Err(ShapeError::Entries(key, found, needed));
        }
        let least = (0..rank).map(|axis| op.size(key, axis)).min().unwrap_or(0);
        if least < 1 && !matches!(key, Key::Padding | Key::Pads) {
            return Err(misfit(op, key, least, "be positive"));
        }
    }
    Ok(())
}
