//! The pipelines that compute everything but products, one step in each cycle.

use mnc_netlist::Signal;
use mnc_primitives::Reducer;

use super::program::Unit;
use crate::design::Design;
use crate::scalar::{Finish, apply, combine};

/// One step of an instruction, as the operand registers hold it.
pub struct Step<'n> {
    pub is_valid: Signal<'n>,
    /// Of the terms of one result.
    pub is_first: Signal<'n>,
    pub is_last: Signal<'n>,
    pub operands: Vec<Signal<'n>>,
}

/// What a unit or the array gives, `latency` cycles after a result's last step.
pub struct Outlet<'n> {
    pub is_valid: Signal<'n>,
    pub value: Signal<'n>,
    pub refuses: Signal<'n>,
    pub latency: u32,
}

/// The cycles by which an element whose position is an operand comes later than that operand.
const LOOKUP_DELAY: u32 = 3;

impl Unit {
    /// Its registers hold still while it is not chosen.
    pub fn build<'n>(&self, design: &Design, step: &Step<'n>, is_chosen: Signal<'n>) -> Outlet<'n> {
        let (net, depth) = (is_chosen.net, design.settings.depth);
        let operands = step.operands.iter().zip(&self.operands);
        let operands = Vec::from_iter(operands.map(|(operand, bounds)| operand.assume(bounds)));
        let mut exact = apply(&self.term, &operands);
        let mut gathering = if self.is_lookup { LOOKUP_DELAY } else { 0 };
        if let Some((reducer, after)) = &self.reducer {
            let (terms, latency) = net.pipeline(&[exact, step.is_first], depth, is_chosen);
            let bounds = match reducer {
                Reducer::Sum if after.0.len() == 1 => {
                    self.finish.accumulator(&self.total, &self.result)
                }
                Reducer::Sum => Finish::Exact.accumulator(&self.total, &self.total),
                Reducer::Max | Reducer::Min => exact.bounds(),
            };
            let gathered = net.register(&format!("{}_gathered", self.name), &bounds);
            let next = terms[1].select(terms[0], combine(*reducer, *gathered, terms[0]));
            gathered.set_when(is_chosen, next);
            (exact, gathering) = (apply(after, &[*gathered]), latency + 1);
        }
        let (value, overflows) = self.finish.apply(exact, &self.result);
        let (results, finishing) = net.pipeline(&[value, overflows], depth, is_chosen);
        let latency = gathering + finishing;
        let gives_result =
            (if self.is_running { step.is_valid } else { step.is_valid & step.is_last }
                & is_chosen)
                .named(&format!("{}_valid", self.name));
        let is_valid = gives_result.followed(latency, is_chosen);
        Outlet { is_valid, value: results[0], refuses: results[1], latency }
    }
}
