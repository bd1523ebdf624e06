//! The six reductions, each as a sum or as the greatest of a key.

use mnc_ops::OpKind;

use super::body::{Body, Span};
use super::line;
use crate::native::emit::{Reduce, Ty, Val};

pub struct Reducer {
    kind: OpKind,
    bits: u32,
    reduce: Reduce,
}

impl Reducer {
    pub fn new(body: &Body, kind: OpKind) -> Self {
        let (bits, reduce) = match kind {
            OpKind::Sum => (body.working_bits(64), Reduce::Sum),
            // Division, unlike addition, cannot recover from a wrap.
            OpKind::Mean => (64, Reduce::Sum),
            OpKind::Max | OpKind::Min => (32, Reduce::Max),
            _ => (64, Reduce::Max),
        };
        Reducer { kind, bits, reduce }
    }

    pub fn is_sum(&self) -> bool {
        self.reduce == Reduce::Sum
    }

    fn neutral(&self) -> i64 {
        if self.is_sum() { 0 } else { -1 << (self.bits - 1) }
    }

    pub fn initial<'b>(&self, body: &Body<'b>, lanes: u32) -> Val<'b> {
        body.b.constant(Ty::int(self.bits).with_lanes(lanes), self.neutral())
    }

    pub fn add<'b>(
        &self,
        gathered: Val<'b>,
        element: Val<'b>,
        position: Val<'b>,
        span: Span<'b>,
    ) -> Val<'b> {
        // Complementing reverses the order: of elements for a least one, of positions for the first.
        let ranked =
            if matches!(self.kind, OpKind::Min | OpKind::Argmin) { !element } else { element };
        let key = match self.kind {
            OpKind::Argmax | OpKind::Argmin => {
                (ranked.to_int(64) << 32) | (!position).to_unsigned(64)
            }
            _ => ranked.to_int(self.bits),
        };
        gathered.combine(self.reduce, span.or_else(key, self.neutral()))
    }

    pub fn total<'b>(&self, lanes: Val<'b>) -> Val<'b> {
        lanes.reduce(self.reduce)
    }

    /// The shape rule has refused a mean of nothing, so the count is positive where it divides.
    pub fn finish<'b>(&self, total: Val<'b>, count: Val<'b>) -> Val<'b> {
        match self.kind {
            OpKind::Sum | OpKind::Max => total,
            OpKind::Mean => total / count,
            _ => !total.to_int(32),
        }
    }
}

/// Reduces each line of the elements that `element` computes.
pub fn along_axis<'b>(
    body: &Body<'b>,
    reducer: &Reducer,
    view: [Val<'b>; 2],
    element: impl Fn(Span<'b>) -> Val<'b>,
) {
    // Lanes across lines take a whole cache line from each row that they pass.
    line::visit(body, view, body.registers(2), |lines| {
        let gathered =
            lines.fold(&[reducer.initial(body, lines.lanes)], |span, position, gathered| {
                vec![reducer.add(gathered[0], element(span), position, span)]
            });
        body.store(
            lines.items,
            reducer.finish(lines.total(gathered[0], reducer.reduce), lines.length),
        );
    });
}
