//! A product over windows, computed directly, with the lanes along a row of the result.
//!
//! The items are the rows of every channel of the result.

use mnc_graph::ValueId;
use mnc_primitives::{BufferId, Product, Window};

use super::Routine;
use super::scope::{Scope, Span};
use super::{Kernel, Launch};
use crate::native::emit::{Ty, Val};

pub fn launch(product: &Product, window: &Window, site: ValueId, result: BufferId) -> Launch {
    let kernel =
        Kernel::Tuned(Routine { name: "conv2d", emit: |it| convolve(it), has_vectors: true });
    let steps = [window.channels.clone(), window.stride.into(), window.padding.into()];
    let words = [&steps[..], &window.image, &window.result, &window.kernel].concat();
    let work = [&product.rows * &window.result[0], &window.result[1] * &product.depth];
    Launch::new(kernel, site, [&[result][..], &product.factors].concat(), &words, work)
}

fn convolve<'b>(scope: &Scope<'b>) {
    let (b, [_, weights, image], weight_bits) = (scope.b, scope.buffer_list(), scope.bits[1]);
    let [channels, stride, padding] = scope.word_list();
    let [.., height, width, result_height, result_width, kernel_height, kernel_width] =
        scope.word_list::<9>();
    let zero = b.index(0);
    // The columns of the result whose windows lie wholly inside the image, if they fill a strip.
    let strip = scope.registers(4);
    let inside_from = ((padding.max(0) + stride - 1) / stride).min(result_width);
    let inside_to = ((width + padding - kernel_width + stride).max(0) / stride).min(result_width);
    let fills_strip = (inside_to - inside_from).ge(i64::from(strip));
    b.each(scope.range, 1, |item| {
        let (filter, top) = (item / result_height, item % result_height * stride - padding);
        let is_inside = fills_strip & top.ge(0) & (top + kernel_height).le(height);
        let inside_to = is_inside.select(inside_to, inside_from);
        let convolve = |span: Span<'b>, taps, load: &dyn Fn(Val<'b>, Val<'b>) -> Val<'b>| {
            let initial = b.constant(Ty::I32.with_lanes(span.lanes), 0);
            let sum = b.accumulate([zero, channels], initial, |channel, sum| {
                b.accumulate(taps, sum, |down, sum| {
                    let row = image.at((channel * height + top + down) * width);
                    let first =
                        ((filter * channels + channel) * kernel_height + down) * kernel_width;
                    let weights = weights.offset(Ty::int(weight_bits), first);
                    b.accumulate([zero, kernel_width], sum, |across, sum| {
                        let elements = load(row, span.start * stride - padding + across);
                        let weight = Span::whole(across, 1).load_narrow(weights, weight_bits);
                        sum + elements * weight
                    })
                })
            });
            scope.store(span.shifted(item * result_width), sum);
        };
        b.each([inside_from, inside_to], strip.into(), |start| {
            // The last strip steps back over the one before it, instead of needing a mask.
            let span = Span::whole(start.min(inside_to - i64::from(strip)), strip);
            convolve(span, [zero, kernel_height], &|row, column| {
                scope.load_spaced(row.at(column), stride, Ty::I32.with_lanes(strip), None)
            });
        });
        b.each([zero, b.index(2)], 1, |side| {
            let [from, to] = [[zero, inside_to], [inside_from, result_width]]
                .map(|[left, right]| side.eq(0).select(left, right));
            b.each([from, to], scope.lanes.into(), |start| {
                let span = scope.span_until(start, to, scope.lanes);
                let taps = [(-top).max(0), (height - top).min(kernel_height)];
                convolve(span, taps, &|row, column| {
                    // Outside the row every element is 0.
                    let is_inside =
                        (b.iota(span.lanes).to_int(64) * stride + column).unsigned_lt(width);
                    let mask = span.mask().map_or(is_inside, |mask| mask & is_inside);
                    scope.load_spaced(
                        row.at(column),
                        stride,
                        Ty::I32.with_lanes(span.lanes),
                        Some(mask),
                    )
                });
            });
        });
    });
}
