//! Object parameters.

use std::ops::RangeInclusive;

use mnc_ops::{Key, OpKind};

use super::{Checker, repeated};
use crate::diagnostic::{Nearest, Problem};
use crate::syntax::{Field, Value, number};
use crate::vocabulary::Operation;

const INT32: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

impl Checker<'_> {
    pub(super) fn repeated_keys(&mut self, fields: &[Field]) {
        for key in repeated(fields.iter().map(|field| &field.key)) {
            self.report.add(key.span, Problem::DuplicateKey { key: key.text.clone() });
        }
    }

    pub(super) fn ignored_keys(&mut self, fields: &[Field], taker: &'static str, keys: &[&str]) {
        for Field { key, .. } in
            fields.iter().filter(|field| !keys.contains(&field.key.text.as_str()))
        {
            let nearest = Nearest::among(&key.text, keys.iter().copied());
            self.report
                .add(key.span, Problem::IgnoredKey { key: key.text.clone(), taker, nearest });
        }
    }

    /// Gives the op the parameters that it takes from the object, or the reason why it cannot.
    pub(super) fn configure(
        &mut self,
        operation: Operation,
        fields: &[Field],
    ) -> Result<Operation, Problem> {
        let Some(keys) = operation.keys() else { return Ok(operation) };
        let taker = operation.name();
        self.ignored_keys(fields, taker, &keys);
        let Operation::Executable(op) = operation else { return Ok(operation) };
        let mut given = Vec::new();
        for &key in op.kind.keys().iter().filter(|key| keys.contains(&key.name())) {
            let mut last = None;
            for field in fields.iter().filter(|field| field.key.text == key.name()) {
                if let Value::Integer(digits) | Value::Float(digits) = &field.value.value {
                    last = Some((key, number::truncated(digits)));
                } else {
                    let key = field.key.text.clone();
                    self.report.add(field.value.span, Problem::IgnoredValue { key, taker });
                }
            }
            given.extend(last);
        }
        if op.kind == OpKind::Clip {
            given = clip_bounds(given)?;
        }
        // No axis, index or length passes int32, so a larger one means the same as the largest.
        let narrow = |value: i64| value.clamp(*INT32.start(), *INT32.end());
        let op = given.into_iter().fold(op, |op, (key, value)| op.with(key, narrow(value)));
        Ok(Operation::Executable(op))
    }
}

/// A range that lies wholly outside int32 sends every element to its nearer end, which then wraps.
fn clip_bounds(given: Vec<(Key, i64)>) -> Result<Vec<(Key, i64)>, Problem> {
    let bound = |wanted| given.iter().find(|&&(key, _)| key == wanted).map(|&(_, value)| value);
    let (lo, hi) = (bound(Key::Lo).unwrap_or(i64::MIN), bound(Key::Hi).unwrap_or(i64::MAX));
    if lo > hi {
        return Err(Problem::EmptyClip { lo, hi });
    }
    let nearest = 0.clamp(lo, hi);
    let wrapped = i64::from(nearest as i32);
    Ok(if INT32.contains(&nearest) { given } else { vec![(Key::Lo, wrapped), (Key::Hi, wrapped)] })
}

/// The field that holds for a key.
pub fn last_field<'f>(fields: &'f [Field], key: &str) -> Option<&'f Field> {
    fields.iter().rfind(|field| field.key.text == key)
}
