//! The lines along the middle axis of an outer × axis × inner view.
//!
//! The items are the lines. Where they are contiguous, the lanes run along one line; elsewhere
//! each lane has a line of its own, so that loads stay contiguous either way.

use mnc_primitives::Reducer;

use super::scope::{Scope, Span};
use crate::native::emit::Val;

/// The lines that are in the lanes at one time.
#[derive(Clone, Copy)]
pub struct Lines<'a, 'b> {
    scope: &'a Scope<'b>,
    pub length: Val<'b>,
    pub lanes: u32,
    /// Their first elements.
    first: Span<'b>,
    /// The distance between the elements of a line, unless it is 1.
    stride: Option<Val<'b>>,
}

pub fn visit<'b>(
    scope: &Scope<'b>,
    [length, inner]: [Val<'b>; 2],
    visitor: impl Fn(&Lines<'_, 'b>),
) {
    let visit =
        |first, stride| visitor(&Lines { scope, length, lanes: scope.lanes, first, stride });
    let contiguous =
        || scope.b.each(scope.range, 1, |line| visit(Span::whole(line * length, 1), None));
    let strided = || {
        scope.rows(inner, |outer, columns| {
            scope.sweep(scope.lanes, columns, |span| {
                visit(span.shifted(outer * length * inner), Some(inner))
            })
        })
    };
    scope.b.branch(inner.eq(1), contiguous, strided);
}

impl<'b> Lines<'_, 'b> {
    /// Passes over the elements, giving their span in the tensor.
    pub fn fold(
        &self,
        initial: &[Val<'b>],
        pass: impl Fn(Span<'b>, &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        let (scope, range) = (self.scope, [self.scope.b.index(0), self.length]);
        match self.stride {
            None => scope.sweep_with(self.lanes, range, initial, |span, carried| {
                pass(span.shifted(self.first.start), carried)
            }),
            Some(stride) => scope.b.fold(range, 1, initial, |position, carried| {
                pass(self.first.shifted(position * stride), carried)
            }),
        }
    }

    /// The same lines, one element at a time if they are contiguous.
    pub fn scalar_if_contiguous(&self) -> Self {
        Lines { lanes: if self.stride.is_none() { 1 } else { self.lanes }, ..*self }
    }

    /// From what each lane gathered, the figure of each line.
    pub fn total(&self, lanes: Val<'b>, reduce: Reducer) -> Val<'b> {
        if self.stride.is_none() { lanes.reduce(reduce) } else { lanes }
    }
}
