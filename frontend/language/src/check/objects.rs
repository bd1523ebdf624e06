//! Object parameters.

use super::{Checker, repeated};
use crate::diagnostic::{Nearest, Problem};
use crate::syntax::{Field, Value, number};
use crate::vocabulary::Operation;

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

    /// Gives the op the parameters that it takes from the object.
    pub(super) fn configure(&mut self, operation: Operation, fields: &[Field]) -> Operation {
        let Some(keys) = operation.keys() else { return operation };
        let taker = operation.name();
        self.ignored_keys(fields, taker, &keys);
        let Operation::Executable(mut op) = operation else { return operation };
        for &key in op.kind.keys().iter().filter(|key| keys.contains(&key.name())) {
            let Some(field) = last_field(fields, key.name()) else { continue };
            if let Value::Integer(digits) | Value::Float(digits) = &field.value.value {
                op = op.with(key, number::wrapped(digits).into());
            } else {
                let key = field.key.text.clone();
                self.report.add(field.value.span, Problem::IgnoredValue { key, taker });
            }
        }
        Operation::Executable(op)
    }
}

/// The field that holds for a key.
pub fn last_field<'f>(fields: &'f [Field], key: &str) -> Option<&'f Field> {
    fields.iter().rfind(|field| field.key.text == key)
}
