//! The `mnd::` directives, and what every program must hold.

use mnc_graph::Scale;

use super::Checker;
use crate::diagnostic::Problem;
use crate::syntax::{Field, Item, ItemKind, Value, number};

impl Checker<'_> {
    pub(super) fn header(&mut self, items: &[Item]) -> Scale {
        let (mut highest, mut lowest, mut places) = (None, None, None);
        for item in items {
            let ItemKind::Directive(field) = &item.value else { continue };
            match field.key.text.as_str() {
                "quantmax" => highest = Some(self.bound(field)),
                "quantmin" => lowest = Some(self.bound(field)),
                _ => places = Some(self.resolution(field)),
            }
        }
        let is_set = [
            ("quantmax", highest.is_some()),
            ("quantmin", lowest.is_some()),
            ("quantres", places.is_some() || self.doubtful.contains("decimal_places")),
        ];
        let missing = is_set.iter().filter(|(key, is_set)| !is_set && !self.doubtful.contains(key));
        let keys = missing.map(|&(key, _)| key).collect::<Vec<_>>().join(", ");
        let start = items.first().map_or((0..0).into(), |item| item.span);
        let first = items.first().map(|item| &item.value);
        if !keys.is_empty() {
            self.report.add(start, Problem::IncompleteHeader { keys });
        } else if !matches!(first, Some(ItemKind::Directive(_) | ItemKind::Broken(_))) {
            self.report.add(start, Problem::HeaderNotFirst);
        }

        let does_something = |item: &Item| {
            use ItemKind::*;
            matches!(
                item.value,
                Definition(_)
                    | Output(_)
                    | Profile(_)
                    | Status(_)
                    | Action(_)
                    | Frame(_)
                    | Broken(_)
            )
        };
        if let Some(last) = items.last().filter(|_| !items.iter().any(does_something)) {
            self.report.add(last.span, Problem::NoFlow);
        }

        let places = places.unwrap_or(0);
        let stored =
            |bound: Option<&str>| bound.map_or(0, |digits| number::shifted(digits, places));
        Scale { places, lowest: stored(lowest), highest: stored(highest) }
    }

    fn bound<'f>(&mut self, field: &'f Field) -> &'f str {
        if let Value::Integer(digits) | Value::Float(digits) = &field.value.value {
            return digits;
        }
        self.report.add(field.value.span, Problem::BadBound { key: field.key.text.clone() });
        "0"
    }

    fn resolution(&mut self, field: &Field) -> u32 {
        if let Value::Integer(digits) = &field.value.value
            && let places @ 0..=9 = number::truncated(digits)
        {
            return places as u32;
        }
        self.report.add(field.value.span, Problem::BadResolution);
        0
    }
}
