//! Bounds on the elements of every value, from hints, constants and the ops themselves.

mod interval;
mod rules;
mod services;

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use mnc_dialect::{Elements, FlowView, Kind, Mode};
use mnc_graph::ValueId;

use interval::Interval;

/// Inclusive bounds. Any bounds hold for an empty tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i32,
    pub high: i32,
}

impl Range {
    pub const ANY: Range = Range { low: i32::MIN, high: i32::MAX };

    /// The value of every element, if there is only one.
    pub fn constant(self) -> Option<i32> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, other: Range) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn fits_signed(self, bits: u32) -> bool {
        self.signed_bits() <= bits
    }

    /// The width of a wire for it: unsigned if it is never negative, else two's complement.
    pub fn bits(self) -> u32 {
        if self.low < 0 { self.signed_bits() } else { (self.signed_bits() - 1).max(1) }
    }

    fn signed_bits(self) -> u32 {
        let magnitude = |bound: i32| if bound < 0 { !bound } else { bound };
        33 - magnitude(self.low).max(magnitude(self.high)).leading_zeros()
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Range::ANY {
            f.write_str("int32")
        } else {
            write!(f, "{}..{}", self.low, self.high)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// `--range` hints hold. A result that relies on this has to check them, or only guess by it.
    Promises,
    /// The bounds hold for any inputs.
    Nothing,
}

pub struct Ranges {
    trust: Trust,
    /// Each value's range, and whether its exact elements may lie outside int32.
    facts: Vec<(Range, bool)>,
    /// By constant and side of the product, since many products can share one constant.
    weights: HashMap<(ValueId, usize), Vec<Interval>>,
}

impl Ranges {
    pub fn new(trust: Trust) -> Self {
        Ranges { trust, facts: Vec::new(), weights: HashMap::new() }
    }

    pub fn of(flow: &FlowView, trust: Trust) -> Self {
        let mut ranges = Ranges::new(trust);
        flow.nodes.iter().for_each(|_| ranges.advance(flow));
        ranges
    }

    /// Works out the range of the next value.
    pub fn advance(&mut self, flow: &FlowView) {
        let id = self.facts.len();
        let given = |low, high| (Range { low, high }, false);
        let fact = match flow.nodes[id].kind {
            Kind::Parameter { range: Some((low, high)) } if self.trust == Trust::Promises => {
                given(low, high)
            }
            Kind::Parameter { .. } => (Range::ANY, false),
            Kind::Constant(Elements::All(value)) => given(value, value),
            Kind::Constant(Elements::Each(values)) => {
                let values = values.iter().copied();
                given(values.clone().min().unwrap_or(0), values.max().unwrap_or(0))
            }
            Kind::Apply(op) => {
                let exact = self.exact(flow, id, &op);
                let range = match flow.mode {
                    _ if op.kind.gives_descriptor() => Range::ANY,
                    Mode::Wrap => exact.wrapped(),
                    Mode::Trap => exact.clamped(Range::ANY),
                    Mode::Saturate(low, high) => exact.clamped(Range { low, high }),
                };
                (range, !exact.fits_int32() && !matches!(flow.mode, Mode::Saturate(..)))
            }
        };
        self.facts.push(fact);
    }

    pub fn may_overflow(&self, id: ValueId) -> bool {
        self.facts[id].1
    }
}

impl Index<ValueId> for Ranges {
    type Output = Range;

    fn index(&self, id: ValueId) -> &Range {
        &self.facts[id].0
    }
}
