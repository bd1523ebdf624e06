//! The lines along the middle axis of an outer × axis × inner view.
//!
//! The items are the lines. Where they are contiguous, the lanes run along one line; elsewhere
//! each lane has a line of its own, so that loads stay contiguous either way.

use super::body::{Body, Span};
use crate::native::emit::{Reduce, Val};

/// The lines that are in the lanes at one time.
#[derive(Clone, Copy)]
pub struct Lines<'a, 'b> {
    body: &'a Body<'b>,
    pub length: Val<'b>,
    pub lanes: u32,
    /// Their numbers, which are their places in a reduced result.
    pub items: Span<'b>,
    /// Their first elements.
    first: Span<'b>,
    /// The distance between the elements of a line, unless it is 1.
    stride: Option<Val<'b>>,
}

pub fn visit<'b>(
    body: &Body<'b>,
    [length, inner]: [Val<'b>; 2],
    across_lanes: u32,
    visitor: impl Fn(&Lines<'_, 'b>),
) {
    let contiguous = || {
        body.b.each(body.range, 1, |line| {
            let (items, first) = (Span::whole(line, 1), Span::whole(line * length, 1));
            visitor(&Lines { body, length, lanes: body.lanes, items, first, stride: None });
        })
    };
    let strided = || {
        body.rows(inner, |outer, columns| {
            body.sweep(across_lanes, columns, |span| {
                let (items, first) =
                    (span.shifted(outer * inner), span.shifted(outer * length * inner));
                visitor(&Lines {
                    body,
                    length,
                    lanes: across_lanes,
                    items,
                    first,
                    stride: Some(inner),
                });
            })
        })
    };
    body.b.branch(inner.eq(1), contiguous, strided);
}

impl<'b> Lines<'_, 'b> {
    /// Passes over the elements, giving their span in the tensor and their positions in the line.
    pub fn fold(
        &self,
        initial: &[Val<'b>],
        pass: impl Fn(Span<'b>, Val<'b>, &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        let (body, range) = (self.body, [self.body.b.index(0), self.length]);
        match self.stride {
            None => body.sweep_with(self.lanes, range, initial, |span, carried| {
                pass(span.shifted(self.first.start), body.positions(span), carried)
            }),
            Some(stride) => body.b.fold(range, 1, initial, |position, carried| {
                pass(
                    self.first.shifted(position * stride),
                    position.to_int(32).splat(self.lanes),
                    carried,
                )
            }),
        }
    }

    /// The same lines, one element at a time if they are contiguous.
    pub fn scalar_if_contiguous(&self) -> Self {
        Lines { lanes: if self.stride.is_none() { 1 } else { self.lanes }, ..*self }
    }

    /// From what each lane gathered, the figure of each line.
    pub fn total(&self, lanes: Val<'b>, reduce: Reduce) -> Val<'b> {
        if self.stride.is_none() { lanes.reduce(reduce) } else { lanes }
    }
}
