//! The shapes and ranges that a source declares.

use mnc_graph::Promise;
use mnc_ops::shape::{self, UNKNOWN};

use super::Checker;
use crate::diagnostic::Problem;
use crate::routine::{Declared, Routine};
use crate::source::bytes;
use crate::syntax::{Declaration, Span, number};

impl Checker<'_> {
    pub(super) fn declaration(
        &mut self,
        Declaration { shape, range, span }: &Declaration,
    ) -> Declared {
        let span = *span;
        let is_negative = shape.iter().flatten().flatten().any(|&length| length < 0);
        let shape =
            shape.as_ref().map(|it| Vec::from_iter(it.iter().map(|it| it.unwrap_or(UNKNOWN))));
        if is_negative {
            self.report.add(span, Problem::NegativeLength);
        } else if shape.as_ref().is_some_and(|shape| !shape::within_limit(shape)) {
            self.report.add(span, Problem::ShapeTooLarge);
        }
        let range = range.and_then(|bounds| self.range(bounds));
        if let Some((low, high)) = range.filter(|(low, high)| low > high) {
            self.report.add(span, Problem::BackwardRange { low, high });
        }
        Declared { promise: Promise { shape, range, declaration: None }, span }
    }

    /// Beside a decimal, a whole number is real too.
    fn range(&mut self, bounds: [Span; 2]) -> Option<(i32, i32)> {
        let text = &self.source.text;
        let is_real = bounds.iter().any(|&bound| text[bytes(bound)].contains('.'));
        let [low, high] = bounds.map(|bound| {
            if is_real {
                return self.real(bound);
            }
            let stored = i32::try_from(number::truncated(&text[bytes(bound)]));
            stored.inspect_err(|_| self.report.add(bound, Problem::BoundOutsideInt32)).ok()
        });
        low.zip(high)
    }

    /// An inlined flow has no boundary at which to check a value.
    pub(super) fn declarations_of_helper(&mut self, routine: &Routine) {
        for (_, Declared { span, .. }) in routine.declared.iter().filter(|_| routine.is_helper) {
            self.report
                .add(*span, Problem::DeclarationOnHelper { name: routine.name.text.clone() });
        }
    }
}
