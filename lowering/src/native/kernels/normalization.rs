//! `softmax`, `layernorm` and `batchnorm`. The buffers are the result and the operands.

use mnc_ops::OpKind;

use super::body::{Body, Span};
use super::elementwise::{look_up, position};
use super::{line, wide};
use crate::native::emit::{Reduce, Ty, Val};
use crate::tables::{POSITION_UNIT, Table};

/// Both norms take their root with this many more bits, and scale the dividend to match.
const ROOT_BITS: i64 = 10;

/// The items are the lines, and the words are the lengths of the axis and of the inner part.
pub fn softmax<'b>(body: &Body<'b>) {
    let (b, [result, operand]) = (body.b, body.buffer_list());
    let table = Table::of(OpKind::Exp);
    // At a coarse scale there are few distances below the top, and each gets its own entry.
    let is_coarse = body.lanes > 1 && body.unit <= POSITION_UNIT;
    let powers = is_coarse.then(|| table.values_below_zero(POSITION_UNIT / body.unit));
    line::visit(body, body.word_list(), body.lanes, |lines| {
        let least = i64::from(i32::MIN);
        let top = lines
            .fold(&[b.constant(Ty::I32.with_lanes(lines.lanes), least)], |span, _, top| {
                vec![top[0].max(span.or_else(span.load(operand), least))]
            });
        let top = lines.total(top[0], Reduce::Max);
        // The exponentials wait in the result until their sum is known. Where they are only
        // fetched, scalar loads beat the gathers of most CPUs.
        let fetching = if powers.is_some() { lines.scalar_if_contiguous() } else { *lines };
        let sum =
            fetching.fold(&[b.constant(Ty::I64.with_lanes(fetching.lanes), 0)], |span, _, sum| {
                // The distance below the top may need all 32 bits, so it is read as unsigned.
                let distance = top - span.load(operand);
                let power = match &powers {
                    Some(powers) => {
                        let index = distance.unsigned_min(powers.len() as i64 - 1).to_unsigned(64);
                        b.data(bytemuck::cast_slice(powers)).at(index).read(distance.ty)
                    }
                    None => look_up(body, table, -position(body, distance)),
                };
                result.at(span.start).store(power, span.mask());
                vec![sum[0] + span.or_else(power, 0).to_unsigned(64)]
            });
        // A line's top gives 10^6, so only an unused lane could have no sum.
        let sum = lines.total(sum[0], Reduce::Sum).max(1);
        // With a half added, the quotient is at least 1 / (2·sum) from a whole number. The
        // dividend is exact and below 2^51, so two roundings move it by less than that.
        let floats = (body.lanes > 1)
            .then(|| ((sum >> 1).to_float() + 0.5, b.float(1, 1.0) / sum.to_float()));
        lines.fold(&[], |span, _, _| {
            // The first pass over the next line would otherwise only wait for memory.
            operand.at(span.start + lines.length).prefetch();
            let power = span.load(result);
            let share = match floats {
                Some((half, reciprocal)) => (power.to_float() * body.unit + half) * reciprocal,
                None => (power.to_int(64) * body.unit + (sum >> 1)) / sum,
            };
            body.store(span, share.to_int(32));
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
        // The sum of the squares wraps, and the sum of their high bits says how often.
        let sums = body.sweep_with(
            body.lanes,
            columns,
            &[b.constant(Ty::I64.with_lanes(body.lanes), 0); 3],
            |span, sums| {
                let element = span.shifted(first).load(operand).to_int(64);
                let square = element * element;
                vec![sums[0] + element, sums[1] + square.unsigned_shr(31), sums[2] + square]
            },
        );
        let [sum, high, wrapped] = [0, 1, 2].map(|position| sums[position].reduce(Reduce::Sum));
        let [count, total, high, low] =
            [length, sum, high, wrapped - (high << 31)].map(|value| value.to_int(128));
        // With c = N·x − Σx, the formula's N·Σc² is N² times this.
        let spread = count * ((high << 31) + low) - total * total;
        let root = wide::root(body, (widen(length * length) * widen(spread)) << (2 * ROOT_BITS));
        let factor = length * body.unit;
        let exact = |index: Val<'b>| {
            let centred = widen(length * operand.at(index).read(Ty::I32).to_int(64)) - widen(sum);
            wide::rounded_quotient(body, (centred * widen(factor)) << ROOT_BITS, root)
        };
        if body.lanes == 1 {
            return b.each([first, first + length], 1, |index| body.store_one(index, exact(index)));
        }
        // The whole number nearest the mean is subtracted exactly. What is left of the mean is
        // at most one deviation, so it cannot cancel much.
        let (centre, ratio) =
            ((sum + sum.lt(0).select(-length, length) / 2) / length, ratio(factor, root));
        let (scale, offset) =
            (length.to_float() * ratio, (centre * length - sum).to_float() * ratio);
        body.sweep(body.lanes, columns, |span| {
            let span = span.shifted(first);
            operand.at(span.start + length).prefetch();
            let scaled = (span.load(operand).to_float() - centre.to_float()) * scale;
            store_rounded(body, span, [scaled, offset], b.constant(Ty::I32, 0), exact);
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
                let scaled = (span.load(operand).to_float() - mean) * ratio;
                store_rounded(body, span, [scaled, b.float(1, 0.0)], beta, exact);
            });
        });
    });
}

/// What a centred element is multiplied by, to within a few parts in 2^52.
fn ratio<'b>(factor: Val<'b>, root: Val<'b>) -> Val<'b> {
    root.ne(0)
        .select(factor.to_float() * f64::from(1 << ROOT_BITS) / wide::to_float(root.max(1)), 0.0)
}

/// Stores a quotient, rounded, plus an addend.
///
/// The two terms of the estimate are each good to one part in 2^50, and the second is at most
/// 2^30. That decides the rounding unless the quotient is huge or very near a half, and there
/// the exact formula does.
fn store_rounded<'b>(
    body: &Body<'b>,
    span: Span<'b>,
    [estimate, offset]: [Val<'b>; 2],
    addend: Val<'b>,
    exact: impl Fn(Val<'b>) -> Val<'b>,
) {
    /// Between 2^32 and 2^33, a binary64 has 32 whole bits and then this many of fraction.
    const FRACTION_BITS: i64 = 20;
    const MIDDLE: f64 = (3_i64 << 31) as f64;
    /// In units of the last bit, of which the error is less than five.
    const MARGIN: i64 = 8;
    let bits = (estimate + (offset + (MIDDLE + 0.5))).to_bits();
    let (high, low) = ((bits >> 32).to_int(32), bits.to_int(32));
    let is_huge = (high >> FRACTION_BITS).ne(MIDDLE.to_bits().cast_signed() >> 52);
    let is_near_half = ((low + MARGIN) & ((1 << FRACTION_BITS) - 1)).lt(2 * MARGIN);
    let whole = (high << (32 - FRACTION_BITS)) | low.unsigned_shr(FRACTION_BITS);
    body.b.branch(
        span.or_else(is_huge | is_near_half, 0).any(),
        || body.b.each(span.indices(), 1, |index| body.store_one(index, exact(index))),
        || body.store(span, whole + (addend + i64::from(i32::MIN))),
    );
}
