//! The right operand of a convolution, for one band of outputs.
//!
//! There is a *plane* for each tap and word of channels, in which output `n` finds its input at
//! index `n`. At stride 1, the taps of one kernel column share a plane, each reading it one output
//! row further on.

use crate::block::{Block, LINE, Panels, RightWords, padded_stride};
use crate::kernels::{Gather, Kernels};
use crate::method::{Encoding, Method, Width};
use crate::product::{Patches, Side};
use crate::scratch::whole_lines;

/// The layout of one band's planes.
pub struct Planes<'a> {
    patches: &'a Patches,
    channel_words: usize,
    /// The rows of the kernel that have planes of their own.
    kernel_rows: usize,
    /// The outputs beyond the band that the other rows of the kernel read.
    halo: usize,
    panels: Panels,
}

impl<'a> Planes<'a> {
    pub fn new(patches: &'a Patches, width: Width, band: usize) -> Planes<'a> {
        let (channel_words, band) = (width.words(patches.channels), whole_lines(band));
        let is_shared = patches.rows_overlap() && patches.output_width <= band;
        let (kernel_rows, segments) =
            if is_shared { (1, patches.kernel_height) } else { (patches.kernel_height, 1) };
        let halo = (segments - 1) * patches.output_width;
        let words = kernel_rows * patches.kernel_width * channel_words;
        let panels = Panels {
            segments,
            segment_stride: patches.output_width,
            ..Panels::row_major(words, padded_stride(band + halo))
        };
        Planes { patches, channel_words, kernel_rows, halo, panels }
    }

    /// A bound on `size` for any band up to this long.
    pub fn most_size(patches: &Patches, width: Width, band: usize) -> usize {
        let planes = patches.kernel_width * width.words(patches.channels) + 2;
        patches.kernel_height * planes * (band + 2 * LINE)
    }

    /// The words of the planes, and of two more for the corrections.
    pub fn size(&self) -> usize {
        (self.panels.words + 2) * self.panels.step
    }

    /// Makes the planes for `count` outputs from `first` on. `image` has a row for each word of
    /// channels.
    pub fn make<'b>(
        &self,
        kernels: &dyn Kernels,
        image: &Block,
        method: Method,
        (first, count): (usize, usize),
        room: &'b mut [i32],
    ) -> RightWords<'b> {
        let (panels, count) = (self.panels, whole_lines(count));
        let (words, rest) = room.split_at_mut(panels.words * panels.step);
        self.fill(kernels, image, method.right, (first, count), words);
        let right = RightWords { words, panels, corrections: &[] };
        if !method.needs_corrections(Side::Right) {
            return right;
        }
        // The segments overlap, so their corrections are shifted copies of one another.
        let (shared, total) = rest.split_at_mut(panels.step);
        kernels.column_corrections(
            &right,
            method.width(),
            &mut shared[..whole_lines(count + self.halo)],
        );
        let total = &mut total[..count];
        total.copy_from_slice(&shared[..count]);
        for segment in 1..panels.segments {
            for (total, part) in total.iter_mut().zip(&shared[segment * panels.segment_stride..]) {
                *total = total.wrapping_add(*part);
            }
        }
        RightWords { corrections: total, ..right }
    }

    fn fill(
        &self,
        kernels: &dyn Kernels,
        image: &Block,
        encoding: Encoding,
        (first, count): (usize, usize),
        to: &mut [i32],
    ) {
        let Patches { height, width, kernel_width, output_width, stride, .. } = *self.patches;
        let (planes, plane_stride, count) =
            (self.channel_words, self.panels.step, count + self.halo);
        for tap in 0..self.kernel_rows * kernel_width {
            let (tap_row, tap_column) = (tap / kernel_width, tap % kernel_width);
            let inside_rows = self.inside(0, tap_row, height);
            let inside_columns = self.inside(1, tap_column, width);
            let (mut row, mut column, mut index) = (first / output_width, first % output_width, 0);
            while index < count {
                let end = output_width.min(column + count - index);
                let start = inside_columns.start.clamp(column, end);
                let taken = if inside_rows.contains(&row) {
                    inside_columns.end.clamp(start, end) - start
                } else {
                    0
                };
                let from = match taken {
                    0 => Block::EMPTY,
                    _ => image.window(
                        0,
                        self.input(0, row, tap_row) * width + self.input(1, start, tap_column),
                        planes,
                        usize::MAX,
                    ),
                };
                let (before, after, padding) =
                    (start - column, end - start - taken, encoding.zero_word());
                let gather = Gather {
                    from,
                    step: stride[1],
                    before,
                    taken,
                    after,
                    padding,
                    planes,
                    plane_stride,
                };
                kernels.gather(&gather, &mut to[tap * planes * plane_stride + index..]);
                (row, column, index) = (row + 1, 0, index + end - column);
            }
        }
    }

    /// The outputs along one axis whose `tap` falls inside an image of that `length`.
    fn inside(&self, axis: usize, tap: usize, length: usize) -> core::ops::Range<usize> {
        let first_at = |input: usize| {
            let distance = input as i128 + self.patches.padding[axis] as i128
                - (tap * self.patches.dilation[axis]) as i128;
            (distance.clamp(0, usize::MAX as i128) as usize).div_ceil(self.patches.stride[axis])
        };
        first_at(0)..first_at(length)
    }

    /// The input under a tap that is inside the image. The parts may wrap, but the total cannot.
    fn input(&self, axis: usize, output: usize, tap: usize) -> usize {
        output
            .wrapping_mul(self.patches.stride[axis])
            .wrapping_add(tap * self.patches.dilation[axis])
            .wrapping_sub(self.patches.padding[axis] as usize)
    }
}
