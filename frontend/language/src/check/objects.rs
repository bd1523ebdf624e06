//! Object parameters. What an op takes comes from its row in the op table.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use mnc_ops::{Family, Holds, Key, MAX_LIST, MAX_SIZES, Op, OpKind};

use super::{Checker, repeated};
use crate::diagnostic::{Nearest, Problem};
use crate::syntax::{Field, Span, Value, number};
use crate::vocabulary::Operation;

const INT32: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

/// A key of an op with the number that the program gave it.
#[derive(Clone, Copy)]
struct Given<'f> {
    key: Key,
    value: i64,
    field: &'f Field,
}

impl Checker<'_> {
    pub(super) fn repeated_keys(&mut self, fields: &[Field]) {
        for key in repeated(fields.iter().map(|field| &field.key)) {
            self.report.add(key.span, Problem::DuplicateKey { key: key.text.clone() });
        }
    }

    /// Refuses each field whose key is not among `keys`.
    pub(super) fn only_keys<'f>(
        &mut self,
        fields: impl IntoIterator<Item = &'f Field>,
        taker: &str,
        keys: &[&str],
    ) {
        let known = HashSet::<_>::from_iter(keys.iter().copied());
        for Field { key: word, .. } in fields {
            if known.contains(word.text.as_str()) {
                continue;
            }
            let (key, taker) = (word.text.clone(), taker.to_owned());
            let problem = if keys.is_empty() {
                Problem::TakesNoKeys { key, taker }
            } else {
                let nearest = Nearest::among(&key, keys.iter().copied());
                Problem::UnknownKey { key, taker, nearest, known: keys.join(", ") }
            };
            self.report.add(word.span, problem);
        }
    }

    /// Gives the op its parameters, and reports each field that it cannot honour. The `Err` is
    /// for an op that no run could compute, which is no error in a print.
    pub(super) fn configure(
        &mut self,
        operation: Operation,
        fields: &[Field],
    ) -> Result<Operation, Problem> {
        let Some(keys) = operation.keys() else { return Ok(operation) };
        let Operation::Executable(mut op) = operation else {
            self.only_keys(fields, operation.name(), &keys);
            return Ok(operation);
        };
        let errors = self.report.errors();
        let mut given = Vec::new();
        for field in fields {
            let is_named =
                |key: Key| key.name() == field.key.text && key.holds() != Holds::Internal;
            if let Some(key) = op.kind.keys().find(|&key| is_named(key)) {
                let value = match key.holds() {
                    Holds::List => {
                        op = self.list(field).map_or(op, |list| op.with_list(key, list));
                        continue;
                    }
                    Holds::Sizes if is_list(field) => {
                        op = self.sizes(field).map_or(op, |list| op.with_list(key, list));
                        continue;
                    }
                    Holds::Word(words) => self.word(words, field),
                    Holds::Switch => self.truth(field),
                    // The bounds of `clip` may lie outside int32, as in Maned.
                    Holds::Value if op.kind != OpKind::Clip => self.stored_value(field),
                    holds @ (Holds::Whole | Holds::Sizes | Holds::Value | Holds::Internal) => {
                        self.number(holds, field)
                    }
                };
                given.extend(value.map(|value| Given { key, value, field }));
            } else if let Some(&(key, only)) =
                op.kind.fixed_keys().iter().find(|&&(key, _)| is_named(key))
            {
                if self.number(key.holds(), field).is_some_and(|value| value != only) {
                    let (key, taker) = (key.name(), op.kind.name());
                    self.report.add(field.value.span, Problem::FixedKey { key, taker, only });
                }
            } else {
                self.only_keys([field], op.kind.name(), &keys);
            }
        }
        // How the keys go together means nothing while one of them is wrong.
        if self.report.errors() > errors {
            return Ok(operation);
        }
        self.stored_beside_real(&given);
        if let Some((span, problem)) = misuse(op.kind, &given) {
            self.report.add(span, problem);
        }
        let narrow = |value: i64| value.clamp(*INT32.start(), *INT32.end());
        let op = given.iter().fold(op, |op, given| op.with(given.key, narrow(given.value)));
        let constant = if op.kind == OpKind::Clip { constant_clip(&given)? } else { None };
        Ok(Operation::Executable(constant.unwrap_or(op)))
    }

    /// The integer that a field stands for, or `None` after an error.
    pub(super) fn number(&mut self, holds: Holds, Field { key, value }: &Field) -> Option<i64> {
        let key = key.text.clone();
        let problem = match (&value.value, holds) {
            (Value::Integer(digits), _) => match number::truncated(digits) {
                whole if holds == Holds::Value || INT32.contains(&whole) => return Some(whole),
                _ => Problem::KeyOutsideInt32 { key },
            },
            (Value::Float(digits), Holds::Value) => {
                let places = self.scale?.places;
                let stored = number::shifted(digits, places);
                if stored != 0 || number::is_zero(digits) {
                    return Some(stored);
                }
                Problem::DecimalVanishes { key, places }
            }
            (Value::Float(_), _) => Problem::DecimalInKey { key },
            (Value::Name(name), _) => Problem::NameInKey { key, name: name.clone() },
            (Value::String(_), _) => Problem::KeyNeedsNumber { key, found: "a string" },
            (Value::Tensor(_) | Value::Reals(_) | Value::Sequence(_), _) => {
                Problem::KeyNeedsNumber { key, found: "a list" }
            }
        };
        self.report.add(value.span, problem);
        None
    }

    fn list<'f>(&mut self, Field { key, value }: &'f Field) -> Option<&'f [i32]> {
        if let Value::Tensor(list) = &value.value
            && matches!(*list.shape(), [length] if length <= MAX_LIST as i64)
        {
            return Some(list.data());
        }
        self.report.add(value.span, Problem::KeyNeedsList { key: key.text.clone() });
        None
    }

    fn sizes<'f>(&mut self, Field { key, value }: &'f Field) -> Option<&'f [i32]> {
        if let Value::Tensor(list) = &value.value
            && matches!(*list.shape(), [length] if length <= MAX_SIZES as i64)
        {
            return Some(list.data());
        }
        self.report.add(value.span, Problem::KeyNeedsSizes { key: key.text.clone() });
        None
    }

    fn stored_value(&mut self, field: &Field) -> Option<i64> {
        let stored = self.number(Holds::Value, field)?;
        if !INT32.contains(&stored) {
            self.report
                .add(field.value.span, Problem::KeyOutsideInt32 { key: field.key.text.clone() });
        }
        Some(stored)
    }

    fn truth(&mut self, Field { key, value }: &Field) -> Option<i64> {
        let written =
            if let Value::Name(word) | Value::Integer(word) = &value.value { word } else { "" };
        let position = ["false", "true", "0", "1"].iter().position(|&it| it == written);
        if position.is_none() {
            self.report.add(value.span, Problem::KeyNeedsSwitch { key: key.text.clone() });
        }
        position.map(|position| position as i64 % 2)
    }

    /// The word's position among those that the key takes.
    fn word(&mut self, words: &[&str], Field { key, value }: &Field) -> Option<i64> {
        let written =
            if let Value::Name(word) | Value::String(word) = &value.value { word } else { "" };
        let position = words.iter().position(|&word| word == written);
        if position.is_none() {
            let (key, nearest) = (key.text.clone(), Nearest::among(written, words.iter().copied()));
            self.report
                .add(value.span, Problem::KeyNeedsWord { key, known: words.join(", "), nearest });
        }
        position.map(|position| position as i64)
    }

    /// In `{lo: -1, hi: 1.0}` the bounds look alike, and are at different scales.
    fn stored_beside_real(&mut self, given: &[Given]) {
        let is_real = |given: &Given| matches!(given.field.value.value, Value::Float(_));
        if !given.iter().any(is_real) || self.scale.is_none_or(|scale| scale.places == 0) {
            return;
        }
        for &Given { key, value, field } in given.iter().filter(|given| !is_real(given)) {
            if key.holds() == Holds::Value && value != 0 {
                let problem = Problem::StoredBesideReal { key: key.name(), value };
                self.report.add(field.value.span, problem);
            }
        }
    }
}

fn is_list(field: &Field) -> bool {
    matches!(field.value.value, Value::Tensor(_) | Value::Reals(_) | Value::Sequence(_))
}

/// What is wrong with the keys, whatever the operands' shapes.
fn misuse(kind: OpKind, given: &[Given]) -> Option<(Span, Problem)> {
    let find = |wanted| given.iter().find(|given| given.key == wanted);
    if kind == OpKind::Reshape {
        const DIMENSIONS: [Key; 4] = [Key::Dim0, Key::Dim1, Key::Dim2, Key::Dim3];
        let (position, last) =
            (0..DIMENSIONS.len()).rev().find_map(|at| Some((at, find(DIMENSIONS[at])?)))?;
        let key = last.key.name();
        let problem = match find(Key::Rows).or(find(Key::Cols)) {
            Some(side) => Problem::TwoShapes { key, side: side.key.name() },
            None => {
                let skipped = DIMENSIONS[..position].iter().find(|&&key| find(key).is_none())?;
                Problem::SkippedDimension { key, skipped: skipped.name() }
            }
        };
        return Some((last.field.key.span, problem));
    }
    let &Given { value: axis, field, .. } = find(Key::Axis)?;
    let taker = kind.name();
    let problem = match kind.family() {
        Family::Reduction(_) => (axis < 0 && kind.is_reserved())
            .then_some(Problem::NegativeReductionAxis { taker, axis }),
        Family::Normalization(_) => (axis < -1).then_some(Problem::NegativeAxis { taker, axis }),
        // The shape rule judges the axes of these.
        Family::Elementwise(_)
        | Family::Matrix(_)
        | Family::Spatial(_)
        | Family::Layout(_)
        | Family::Indexing(_)
        | Family::Network(_)
        | Family::Transform(_)
        | Family::Factorization(_)
        | Family::Loop(_)
        | Family::Constructor(_)
        | Family::Service(_) => None,
    }?;
    Some((field.value.span, problem))
}

/// A range that lies wholly outside int32 sends every element to its nearer end, which then wraps.
fn constant_clip(given: &[Given]) -> Result<Option<Op>, Problem> {
    let bound = |wanted| given.iter().find(|given| given.key == wanted).map(|given| given.value);
    let (lo, hi) = (bound(Key::Lo).unwrap_or(i64::MIN), bound(Key::Hi).unwrap_or(i64::MAX));
    if lo > hi {
        return Err(Problem::EmptyClip { lo, hi });
    }
    let nearest = 0.clamp(lo, hi);
    let wrapped = i64::from(nearest as i32);
    let constant = Op::from(OpKind::Clip).with(Key::Lo, wrapped).with(Key::Hi, wrapped);
    Ok((!INT32.contains(&nearest)).then_some(constant))
}

/// An object's fields, without those that a later one of the same key replaces.
pub fn latest(fields: &[Field]) -> Vec<Field> {
    let last: HashMap<_, _> =
        fields.iter().map(|field| (&field.key.text, field.key.span)).collect();
    fields.iter().filter(|field| last[&field.key.text] == field.key.span).cloned().collect()
}

/// The field with this key. A repeated key has been reported.
pub fn last_field<'f>(fields: &'f [Field], key: &str) -> Option<&'f Field> {
    fields.iter().rfind(|field| field.key.text == key)
}
