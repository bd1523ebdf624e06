//! `softmax`, `layernorm` and `batchnorm`. The buffers are the result and the operands.

use mnc_ops::OpKind;

use super::body::{Body, Span};
use super::elementwise::{look_up, position};
use super::{line, wide};
use crate::native::emit::{Reduce, Ty, Val};
use crate::tables::Table;

/// Both norms take their root with this many more bits, and scale the dividend to match.
const ROOT_BITS: i64 = 10;

pub fn softmax<'b>(body: &Body<'b>) {
    let (b, [result, operand]) = (body.b, body.buffer_list());
    line::visit(body, body.lanes, |lines| {
        let least = i64::from(i32::MIN);
        let top = lines
            .fold(&[b.constant(Ty::I32.with_lanes(lines.lanes), least)], |span, _, top| {
                vec![top[0].max(span.or_else(span.load(operand), least))]
            });
        let top = lines.total(top[0], Reduce::Max);
        // The exponentials wait in the result until their sum is known.
        let sum = lines.fold(&[b.constant(Ty::I64.with_lanes(lines.lanes), 0)], |span, _, sum| {
            // The distance below the top may need all 32 bits, so it is read as unsigned.
            let power =
                look_up(body, Table::of(OpKind::Exp), -position(body, top - span.load(operand)));
            result.at(span.start).store(power, span.mask());
            vec![sum[0] + span.or_else(power, 0).to_unsigned(64)]
        });
        // A line's top gives 10^6, so only an unused lane could have no sum.
        let sum = lines.total(sum[0], Reduce::Sum).max(1);
        let (half, divisor) =
            if body.lanes == 1 { (sum >> 1, sum) } else { ((sum >> 1).to_float(), sum.to_float()) };
        lines.fold(&[], |span, _, _| {
            // Dividend and divisor together stay below 2^52, where binary64 truncates exactly.
            let power = span.load(result);
            let power = if body.lanes == 1 { power.to_int(64) } else { power.to_float() };
            body.store(span, ((power * body.unit + half) / divisor).to_int(32));
            Vec::new()
        });
    });
}

/// The items are the rows, and the word is their length.
pub fn layernorm<'b>(body: &Body<'b>) {
    let (b, operand, [length]) = (body.b, body.buffers[1], body.word_list());
    let columns = [b.index(0), length];
    let widen = |value: Val<'b>| value.to_int(wide::BITS);
    b.each(body.range, 1, |row| {
        let first = row * length;
        // The squares are summed in two halves, neither of which can leave 64 bits.
        let sums = body.sweep_with(
            body.lanes,
            columns,
            &[b.constant(Ty::I64.with_lanes(body.lanes), 0); 3],
            |span, sums| {
                let element = span.shifted(first).load(operand).to_int(64);
                let square = element * element;
                vec![
                    sums[0] + element,
                    sums[1] + square.unsigned_shr(32),
                    sums[2] + (square & 0xffff_ffff),
                ]
            },
        );
        let [sum, high, low] = [0, 1, 2].map(|position| sums[position].reduce(Reduce::Sum));
        let [count, total, high, low] = [length, sum, high, low].map(|value| value.to_int(128));
        // With c = N·x − Σx, the formula's N·Σc² is N² times this.
        let spread = count * ((high << 32) + low) - total * total;
        let root = wide::root(body, (widen(length * length) * widen(spread)) << (2 * ROOT_BITS));
        let factor = length * body.unit;
        let exact = |index: Val<'b>| {
            let centred = widen(length * operand.at(index).read(Ty::I32).to_int(64)) - widen(sum);
            wide::rounded_quotient(body, (centred * widen(factor)) << ROOT_BITS, root)
        };
        if body.lanes == 1 {
            return b.each([first, first + length], 1, |index| body.store_one(index, exact(index)));
        }
        // Centring on a whole number near the mean keeps the differences exact in binary64.
        let (whole, ratio) = (sum / length, ratio(factor, root));
        let (centre, rest) = (whole.to_float(), (sum - whole * length).to_float());
        body.sweep(body.lanes, columns, |span| {
            let span = span.shifted(first);
            let centred = (span.load(operand).to_float() - centre) * length.to_float() - rest;
            store_rounded(body, span, centred * ratio, b.constant(Ty::I32, 0), exact);
        });
    });
}

/// The items are the rows. The words are the channels, then the count of each statistic.
pub fn batchnorm<'b>(body: &Body<'b>) {
    /// Enough rows to repay the roots of a vector of channels, and few enough to stay in cache.
    const ROWS: i64 = 256;
    const MEAN: usize = 0;
    const VARIANCE: usize = 1;
    const GAMMA: usize = 2;
    const BETA: usize = 3;
    let (b, operand, channels) = (body.b, body.buffers[1], body.words[0]);
    let statistic = |which: usize, span| {
        body.load_or_repeat(body.buffers[2 + which], body.words[1 + which], span)
    };
    let of_channel = |which, channel| statistic(which, Span::whole(channel, 1)).to_int(64);
    let root = |channel| {
        wide::root(body, (of_channel(VARIANCE, channel) * body.unit).to_int(128) << (2 * ROOT_BITS))
    };
    let exact = |index: Val<'b>| {
        let channel = index % channels;
        let centred = operand.at(index).read(Ty::I32).to_int(64) - of_channel(MEAN, channel);
        let dividend = (centred * of_channel(GAMMA, channel)).to_int(128) << ROOT_BITS;
        wide::rounded_quotient(body, dividend, root(channel))
            + of_channel(BETA, channel).to_int(wide::BITS)
    };
    if body.lanes == 1 {
        return b.each(body.range.map(|row| row * channels), 1, |index| {
            body.store_one(index, exact(index))
        });
    }
    let (ratios, vector) = (b.local(Ty::F64, body.lanes as usize), Ty::F64.with_lanes(body.lanes));
    b.each(body.range, ROWS, |block| {
        body.sweep(body.lanes, [b.index(0), channels], |span| {
            ratios.write(b.constant(vector, 0));
            b.each(span.indices(), 1, |channel| {
                ratios
                    .offset(Ty::F64, channel - span.start)
                    .write(ratio(of_channel(GAMMA, channel), root(channel)));
            });
            let (ratio, mean, beta) =
                (ratios.read(vector), statistic(MEAN, span).to_float(), statistic(BETA, span));
            b.each([block, (block + ROWS).min(body.range[1])], 1, |row| {
                let span = span.shifted(row * channels);
                store_rounded(
                    body,
                    span,
                    (span.load(operand).to_float() - mean) * ratio,
                    beta,
                    exact,
                );
            });
        });
    });
}

/// What a centred element is multiplied by, to within a few parts in 2^52.
fn ratio<'b>(factor: Val<'b>, root: Val<'b>) -> Val<'b> {
    root.ne(0)
        .select(factor.to_float() * f64::from(1 << ROOT_BITS) / wide::to_float(root.max(1)), 0.0)
}

/// Stores a quotient, rounded, plus an addend. The estimate is good to one part in 2^49, so it
/// decides the rounding unless it is huge or very near a half; then the exact formula does.
fn store_rounded<'b>(
    body: &Body<'b>,
    span: Span<'b>,
    estimate: Val<'b>,
    addend: Val<'b>,
    exact: impl Fn(Val<'b>) -> Val<'b>,
) {
    const LARGEST: f64 = (1 << 30) as f64;
    const MARGIN: f64 = 1.0 / (1 << 18) as f64;
    // The offset makes every value positive, so that truncation is the floor. A huge estimate
    // becomes a whole number, which is never trusted.
    let raised = estimate.abs().lt(LARGEST - 1.0).select(estimate + (LARGEST + 0.5), 0.0);
    let floor = raised.to_int(32);
    let is_doubtful = (raised - floor.to_float() - 0.5).abs().gt(0.5 - MARGIN);
    body.b.branch(
        span.or_else(is_doubtful, 0).any(),
        || body.b.each(span.indices(), 1, |index| body.store_one(index, exact(index))),
        || body.store(span, floor - LARGEST as i64 + addend),
    );
}
