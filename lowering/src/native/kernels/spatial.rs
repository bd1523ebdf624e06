//! Direct convolution and pooling, with the lanes along a row of the result.
//!
//! The items are the rows of every channel of the result. The buffers are the result and the
//! operands, and the words are the view's extents, the stride and the padding.

use mnc_ops::OpKind;

use super::body::{Body, Span};
use crate::native::emit::{Ty, Val};

pub fn conv2d<'b>(body: &Body<'b>, weight_bits: u32) {
    let (b, [_, image, weights]) = (body.b, body.buffer_list());
    let [
        channels,
        height,
        width,
        _,
        result_height,
        result_width,
        kernel_height,
        kernel_width,
        stride,
        padding,
    ] = body.word_list();
    let (zero, bits) = (b.index(0), body.working_bits(128));
    // The columns of the result whose windows lie wholly inside the image, if they fill a strip.
    let strip = body.registers(4);
    let inside_from = ((padding.max(0) + stride - 1) / stride).min(result_width);
    let inside_to = ((width + padding - kernel_width + stride).max(0) / stride).min(result_width);
    let fills_strip = (inside_to - inside_from).ge(i64::from(strip));
    b.each(body.range, 1, |item| {
        let (filter, top) = (item / result_height, item % result_height * stride - padding);
        let is_inside = fills_strip & top.ge(0) & (top + kernel_height).le(height);
        let inside_to = is_inside.select(inside_to, inside_from);
        let convolve = |span: Span<'b>, taps, load: &dyn Fn(Val<'b>, Val<'b>) -> Val<'b>| {
            let initial = b.constant(Ty::int(bits).with_lanes(span.lanes), 0);
            let sum = b.accumulate([zero, channels], initial, |channel, sum| {
                b.accumulate(taps, sum, |down, sum| {
                    let row = image.at((channel * height + top + down) * width);
                    let first =
                        ((filter * channels + channel) * kernel_height + down) * kernel_width;
                    let weights = weights.offset(Ty::int(weight_bits), first);
                    b.accumulate([zero, kernel_width], sum, |across, sum| {
                        let elements = load(row, span.start * stride - padding + across);
                        let weight = Span::whole(across, 1).load_narrow(weights, weight_bits);
                        sum + elements.to_int(bits) * weight.to_int(bits)
                    })
                })
            });
            body.store(span.shifted(item * result_width), sum);
        };
        b.each([inside_from, inside_to], strip.into(), |start| {
            // The last strip steps back over the one before it, instead of needing a mask.
            let span = Span::whole(start.min(inside_to - i64::from(strip)), strip);
            convolve(span, [zero, kernel_height], &|row, column| {
                load_spaced(body, row.at(column), stride, span)
            });
        });
        b.each([zero, b.index(2)], 1, |side| {
            let [from, to] = [[zero, inside_to], [inside_from, result_width]]
                .map(|[left, right]| side.eq(0).select(left, right));
            b.each([from, to], body.lanes.into(), |start| {
                let span = body.span_until(start, to, body.lanes);
                let taps = [(-top).max(0), (height - top).min(kernel_height)];
                convolve(span, taps, &|row, column| {
                    load_padded(body, row, width, column, stride, span)
                });
            });
        });
    });
}

pub fn pool<'b>(body: &Body<'b>, kind: OpKind) {
    let (b, image) = (body.b, body.buffers[1]);
    let [_, height, width, _, result_height, result_width, window, _, stride] = body.word_list();
    // Binary64 holds the sum of a small window exactly, and divides it in a vector.
    let is_float = body.lanes > 1 && window.known.is_some_and(|side| side <= 1024);
    let (ty, neutral) = match kind {
        OpKind::Maxpool2d => (Ty::I32, i32::MIN.into()),
        _ => (if is_float { Ty::F64 } else { Ty::I64 }, 0),
    };
    let widen =
        |value: Val<'b>| if ty == Ty::F64 { value.to_float() } else { value.to_int(ty.bits()) };
    b.each(body.range, 1, |item| {
        let top = item / result_height * height + item % result_height * stride;
        body.sweep(body.lanes, [b.index(0), result_width], |span| {
            let initial = b.constant(ty.with_lanes(span.lanes), neutral);
            let gathered = b.accumulate([b.index(0), window], initial, |down, gathered| {
                b.accumulate([b.index(0), window], gathered, |across, gathered| {
                    let first = image.at((top + down) * width + span.start * stride + across);
                    let elements = widen(load_spaced(body, first, stride, span));
                    if kind == OpKind::Maxpool2d {
                        gathered.max(elements)
                    } else {
                        gathered + elements
                    }
                })
            });
            let result = if kind == OpKind::Maxpool2d {
                gathered
            } else {
                gathered / widen(window * window)
            };
            body.store(span.shifted(item * result_width), result.to_int(32));
        });
    });
}

/// Loads elements that lie `stride` apart, touching nothing past the last of them.
fn load_spaced<'b>(body: &Body<'b>, first: Val<'b>, stride: Val<'b>, span: Span<'b>) -> Val<'b> {
    let (lanes, ty) = (span.lanes, Ty::I32.with_lanes(span.lanes));
    match (stride.known, span.mask()) {
        _ if lanes == 1 => first.read(ty),
        (Some(1), mask) => first.load(ty, mask),
        (Some(2), None) => {
            // The second load starts one early, so that it ends on the last element wanted.
            let picks = (0..lanes).map(|lane| 2 * lane + u32::from(lane >= lanes / 2));
            first.read(ty).shuffle(first.at(body.b.index(i64::from(lanes) - 1)).read(ty), picks)
        }
        (_, mask) => first.at(body.b.iota(lanes).to_int(64) * stride).load(ty, mask),
    }
}

/// Like [`load_spaced`], from a column that may lie outside the row, where every element is 0.
fn load_padded<'b>(
    body: &Body<'b>,
    row: Val<'b>,
    width: Val<'b>,
    column: Val<'b>,
    stride: Val<'b>,
    span: Span<'b>,
) -> Val<'b> {
    let (b, first) = (body.b, row.at(column));
    let is_inside = (b.iota(span.lanes).to_int(64) * stride + column).unsigned_lt(width);
    let Some((used, mask)) = span.partial else {
        return b.either(is_inside, || first.read(Ty::I32), || b.constant(Ty::I32, 0));
    };
    load_spaced(body, first, stride, Span { partial: Some((used, mask & is_inside)), ..span })
}
