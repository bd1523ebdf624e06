//! The norms of images, attention, the loss and the clipping of gradients.

use mnc_ops::constants::LOG2_E;
use mnc_ops::family::Network;
use mnc_ops::shape::MAX_ELEMENTS;
use mnc_ops::{Key, Op};
use mnc_primitives::{Bounds, Index, Reducer, Scalar};

use super::fixed::Fixed;
use super::indexing::index;
use super::products::{for_terms, stacked};
use super::site::Site;
use super::tensor::{END, Tensor, counters, either};

pub fn decompose(site: &mut Site, kind: Network, op: &Op, operands: &[Tensor]) {
    let x = &operands[0];
    match kind {
        Network::Instancenorm => normalize(site, x, [x.span(0, -2), x.span(-2, END)]),
        Network::Groupnorm => {
            let groups = op.get(Key::NumGroups);
            normalize(site, x, [x.span(0, -3) * groups, x.span(-3, END).over(groups)]);
        }
        Network::Attention | Network::MultiheadAttention => attention(site, op, operands),
        Network::CrossEntropy => cross_entropy(site, x, &operands[1]),
        Network::ClipGradient => {
            let (all, element, bounds) =
                ([x.count.clone()], x.at(Index::counter(0)), site.bounds(x));
            let most = op.get(Key::MaxNorm);
            // The norm is rounded up to 16 binary places, so that the result's never passes the bound.
            let divisor = site.temporary("norm", (&[], &all), |b| {
                let squares =
                    (b.read(element.clone()) * b.read(element.clone())).reduce(Reducer::Sum);
                (((squares << 32) - 1).root() + 1).max(most << 16)
            });
            site.result = Tensor { buffer: site.result.buffer, ..x.clone() };
            site.compute((&all, &[]), |b| {
                let smaller = b.read(element) * (most << 16) / b.read(divisor.at(0));
                smaller.within(&bounds.union(&Bounds::point(0)))
            });
        }
    }
}

/// PyTorch adds 10^-5 to the variance.
fn normalize(site: &mut Site, x: &Tensor, loops: [Index; 2]) {
    let (unit, [group, _], element) = (site.unit, counters(), x.at(Index::dense(0, &loops)));
    let (by_group, own) = (loops.split_at(1), for_terms(|b| b.read(element.clone())));
    let count = for_terms(|b| b.read(&loops[1]).between(1, MAX_ELEMENTS));
    let total = site.temporary("total", by_group, |b| own(b).reduce(Reducer::Sum));
    let squares = site.temporary("squares", by_group, |b| (own(b) * own(b)).reduce(Reducer::Sum));
    let ratio = site.temporary("ratio", (&loops[..1], &[]), |b| {
        let (total, least) = (b.read(total.at(&group)), count(b) * unit);
        let spread = (count(b) * b.read(squares.at(&group)) - total * total).max(0) * 100_000
            + least * least;
        (b.number(unit) << 96) / ((spread << 64) / 100_000).root()
    });
    // No element is more than √N deviations out.
    let most = unit * (loops[1].fixed().unwrap_or(MAX_ELEMENTS).isqrt() + 2);
    site.compute((&loops, &[]), |b| {
        let centred = count(b) * own(b) - b.read(total.at(&group));
        (b.read(ratio.at(&group)) * centred.abs()).nearest(64).between(0, most).signed_as(centred)
    });
}

fn attention(site: &mut Site, op: &Op, operands: &[Tensor]) {
    let (unit, heads, fixed) = (site.unit, op.get(Key::NumHeads).max(1), Fixed::new(30));
    let (batch, [queries, keys, values]) = stacked(site, [0, 1, 2].map(|at| &operands[at]));
    let (questions, tokens) =
        (operands[0].length(-2), either(operands[1].length(-2), operands[2].length(-2)));
    let (depth, width) =
        (either(operands[0].length(-1), operands[1].length(-1)), operands[2].length(-1));
    let (head_depth, head_width, [_, head, question, token, term]) =
        (depth.over(heads), width.over(heads), counters());
    let pairs = [batch, heads.into(), questions.clone(), tokens.clone()];
    let (pair, row, by_row) =
        (Index::dense(0, &pairs), Index::dense(0, &pairs[..3]), pairs.split_at(3));
    let scores = site.temporary("scores", (&pairs, &head_depth.alone()), |b| {
        let column = &head * &head_depth + &term;
        (b.read(queries.at(&question * &depth + &column))
            * b.read(keys.at(&token * &depth + &column)))
        .reduce(Reducer::Sum)
    });
    let is_hidden = for_terms(|b| {
        if op.get(Key::Causal) == 1 { b.read(&token - &question).greater(0) } else { b.number(0) }
    });
    let peak = site.temporary("peak", by_row, |b| {
        is_hidden(b)
            .select(b.read(scores.at(&row * &tokens)), b.read(scores.at(&pair)))
            .reduce(Reducer::Max)
    });
    // A gap between scores becomes a power of two by a factor of 32 bits and a shift.
    let divisor =
        for_terms(|b| (b.read(&head_depth).between(1, MAX_ELEMENTS) << 64).root() * (unit * unit));
    let places = site.table("places", (&[], &[]), |b| divisor(b).apply(Scalar::Bits));
    let factor = site.table("factor", (&[], &[]), |b| {
        ((b.number(fixed.constant(LOG2_E, 0) as i64) << b.read(places.at(0))) / divisor(b))
            .between(0, 1 << 32)
    });
    let weights = site.temporary("weights", (&pairs, &[]), |b| {
        let gap = (b.read(peak.at(&row)) - b.read(scores.at(&pair))).max(0);
        let power = (gap * b.read(factor.at(0))) >> (b.read(places.at(0)) - 32);
        is_hidden(b).select(0, fixed.halved(power.min(40 * fixed.one)))
    });
    let total = site.temporary("total", by_row, |b| b.read(weights.at(&pair)).reduce(Reducer::Sum));
    let (columns, bounds) =
        ([&pairs[..3], &head_width.alone()].concat(), site.bounds(&operands[2]));
    let column = &head * &head_width + Index::counter(3);
    let sums = site.temporary("sums", (&columns, &tokens.alone()), |b| {
        (b.read(weights.at(&row * &tokens + &term)) * b.read(values.at(&term * &width + &column)))
            .reduce(Reducer::Sum)
    });
    let place = (Index::counter(0) * questions + question) * width + column;
    site.compute_part((&columns, &[]), place, |b| {
        b.read(sums.at(Index::dense(0, &columns)))
            .rounded_over(b.read(total.at(&row)))
            .within(&bounds)
    });
}

fn cross_entropy(site: &mut Site, logits: &Tensor, labels: &Tensor) {
    let (loops, [row, _], unit) = ([logits.span(0, -1), logits.length(-1)], counters(), site.unit);
    let (by_row, logit, fixed) =
        (loops.split_at(1), logits.at(Index::dense(0, &loops)), Fixed::for_unit(unit));
    site.require(labels, 0, &loops[1] - 1);
    let peak = site.temporary("peak", by_row, |b| b.read(logit.clone()).reduce(Reducer::Max));
    let total = site.temporary("total", by_row, |b| {
        fixed.decay((b.read(peak.at(&row)) - b.read(logit)).max(0), unit).reduce(Reducer::Sum)
    });
    site.compute((&[], &loops[..1]), |b| {
        let chosen =
            b.look_up(logits.at(&row * &loops[1]), index(b, b.read(labels.at(&row)), &loops[1]));
        let spread = fixed.log(b.read(total.at(&row)).max(1)) - fixed.log(b.number(fixed.one));
        let loss = spread * unit + ((b.read(peak.at(&row)) - chosen) << fixed.places);
        loss.reduce(Reducer::Sum)
            .rounded_over(b.read(&loops[0]).between(1, MAX_ELEMENTS) << fixed.places)
    });
}
