//! The parts of a `scan`. They only move elements, so they narrow nothing.

use mnc_ops::Overflow;
use mnc_ops::family::Loop;
use mnc_primitives::{Bounds, Index};

use super::site::Site;
use super::tensor::Tensor;

pub fn decompose(site: &mut Site, kind: Loop, operands: &[Tensor]) {
    let (x, element, round) = (&operands[1], Index::counter(0), site.round());
    let (own, given) = ([site.result.count.clone()], [x.count.clone()]);
    site.overflow = Overflow::Wrap;
    match kind {
        Loop::Scan | Loop::ScanNext => {}
        Loop::ScanState => {
            let bounds = site.all.states.get(&site.id).cloned().unwrap_or_else(Bounds::int32);
            let state = site.variable("state", &given, bounds, |b| b.read(x.at(element)));
            site.result = Tensor { buffer: state.buffer, ..x.clone() };
        }
        Loop::ScanSlice => site.compute((&own, &[]), |b| b.read(x.at(round * &own[0] + element))),
        Loop::ScanLast => site.compute((&given, &[]), |b| b.read(x.at(element))),
        Loop::ScanStack => {
            site.compute_part((&given, &[]), round * &x.count + &element, |b| b.read(x.at(element)))
        }
    }
}

/// Gives each state its next value. One state may be another's, so those are set aside first.
pub fn update(site: &mut Site, updates: &[[Tensor; 2]]) {
    let changed = updates.iter().filter(|[state, next]| state.buffer != next.buffer);
    let set_aside =
        |[state, next]: &[Tensor; 2]| match site.all.program.buffers[next.buffer].is_variable() {
            true => [
                state.clone(),
                site.temporary("next", (&state.count.alone(), &[]), |b| {
                    b.read(next.at(Index::counter(0)))
                }),
            ],
            false => [state.clone(), next.clone()],
        };
    for [state, next] in Vec::from_iter(changed.map(set_aside)) {
        site.copy(&state, &next);
    }
}
