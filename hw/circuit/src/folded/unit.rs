//! The pipelines that compute everything but products, one step in each cycle.

use mnc_netlist::Signal;

use super::program::Unit;
use crate::circuit::Design;
use crate::scalar::Reducer;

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

impl Unit {
    pub fn name(&self) -> String {
        let reducer = self.reducer.map_or("", |reducer| match reducer {
            Reducer::Sum => "_sum",
            Reducer::Max => "_max",
            Reducer::Min | Reducer::Position(_) => "_min",
        });
        format!("{}{reducer}_unit", self.function.name())
    }

    /// Its registers hold still while it is not chosen.
    pub fn build<'n>(&self, design: &Design, step: &Step<'n>, is_chosen: Signal<'n>) -> Outlet<'n> {
        let (net, depth) = (is_chosen.net, design.settings.depth);
        let operands = step.operands.iter().zip(&self.operands);
        let operands = Vec::from_iter(operands.map(|(operand, bounds)| operand.assume(bounds)));
        let (mut exact, strays) = self.function.apply(&operands, design.nests.unit);
        let mut gathering = 0;
        if let Some(reducer) = self.reducer {
            let (terms, latency) = net.pipeline(&[exact, step.is_first], depth, is_chosen);
            let bounds = match reducer {
                Reducer::Sum => self.finish.accumulator(&self.exact, &self.result),
                _ => exact.bounds(),
            };
            let gathered = net.register(&format!("{}_gathered", self.name()), &bounds);
            let next = terms[1].select(terms[0], reducer.combine(*gathered, terms[0]));
            gathered.set_when(is_chosen, next);
            (exact, gathering) = (reducer.result(*gathered), latency + 1);
        }
        let (value, overflows) = self.finish.apply(exact, &self.result);
        let (results, finishing) = net.pipeline(&[value, strays | overflows], depth, is_chosen);
        let latency = gathering + finishing;
        let gives_result =
            (step.is_valid & step.is_last & is_chosen).named(&(self.name() + "_valid"));
        let is_valid = gives_result.followed(latency, is_chosen);
        Outlet { is_valid, value: results[0], refuses: results[1], latency }
    }
}
