//! The keys that a flow declares: what a call gives them, and how the body passes them on.
//!
//! A flow is checked once for each set of values that its keys get. So an op's object holds plain
//! values by the time that it is configured, and nothing after the checker knows of these keys.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use mnc_graph::Tensor;

use super::Checker;
use super::flow::Resolver;
use super::objects::latest;
use crate::diagnostic::Problem;
use crate::source::Sources;
use crate::syntax::{
    Definition, Fallback, Field, Literal, OwnKey, Reals, Span, Spanned, Value, Word, number,
};

/// What a key holds in one routine.
#[derive(Clone)]
pub enum Held {
    /// Its span is where it was written, which tells the file whose names a word means.
    Value(Spanned<Value>),
    /// An optional key that was left out.
    Nothing,
    /// No call says, so the routine is checked and never runs.
    Unknown,
}

/// The keys of the flow that is being checked.
#[derive(Default)]
pub struct Keys<'a>(BTreeMap<&'a str, Slot>);

struct Slot {
    span: Span,
    held: Held,
    is_read: bool,
}

/// An object in which the flow's own keys have been replaced by what they hold.
#[derive(Default)]
pub struct Object {
    pub fields: Vec<Field>,
    /// The fields, as written, that hold [`Held::Nothing`].
    pub left_out: Vec<Field>,
    /// Those that hold [`Held::Unknown`].
    pub unknown: Vec<Field>,
}

impl Object {
    pub fn all(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(&self.left_out).chain(&self.unknown)
    }
}

/// The name before the first dot.
pub fn base_of(path: &str) -> &str {
    path.split_once('.').map_or(path, |(base, _)| base)
}

impl<'a> Keys<'a> {
    pub fn new(declared: &'a [OwnKey], held: &[Held]) -> Self {
        let mut keys = Keys::default();
        for (key, held) in declared.iter().zip(held) {
            // Another key's default is a use of it.
            if let Fallback::Is(default) = &key.fallback {
                keys.replace(default);
            }
            keys.insert(&key.name, held.clone());
        }
        keys
    }

    fn insert(&mut self, name: &'a Word, held: Held) {
        self.0.insert(&name.text, Slot { span: name.span, held, is_read: false });
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn unread(&self) -> impl Iterator<Item = (&'a str, Span)> {
        self.0.iter().filter(|(_, slot)| !slot.is_read).map(|(&name, slot)| (name, slot.span))
    }

    /// What the path stands for, if it starts with a key. After a key that holds the word
    /// `model.layer`, `.weight` makes the word `model.layer.weight`.
    pub fn read(&mut self, path: &str) -> Option<Held> {
        let base = base_of(path);
        let slot = self.0.get_mut(base)?;
        slot.is_read = true;
        let mut held = slot.held.clone();
        match &mut held {
            Held::Value(Spanned { value: Value::Name(word) | Value::String(word), .. }) => {
                *word += &path[base.len()..]
            }
            Held::Value(_) if path != base => return None,
            _ => {}
        }
        Some(held)
    }

    fn replace(&mut self, written: &Spanned<Value>) -> Held {
        let items = match &written.value {
            Value::Name(path) => {
                return self.read(path).unwrap_or_else(|| Held::Value(written.clone()));
            }
            Value::Sequence(items) if items.iter().any(|item| self.is_key(item)) => items,
            _ => return Held::Value(written.clone()),
        };
        let mut list = Vec::new();
        for (item, held) in
            items.iter().zip(Vec::from_iter(items.iter().map(|it| self.replace(it))))
        {
            match held {
                Held::Value(value) if weight(&value.value) == 1 => list.push(value),
                // Lists do not nest, and whatever takes this one refuses the name.
                Held::Value(_) => list.push(item.clone()),
                missing => return missing,
            }
        }
        let whole = |item: &Spanned<Value>| match &item.value {
            Value::Integer(digits) => digits.parse().ok(),
            _ => None,
        };
        let data: Option<Vec<i32>> = list.iter().map(whole).collect();
        let tensor = data.and_then(|data| Tensor::new(vec![data.len() as i64], data));
        let value = tensor.map_or(Value::Sequence(list), |tensor| Value::Tensor(tensor.into()));
        Held::Value(Spanned { value, span: written.span })
    }

    fn is_key(&self, item: &Spanned<Value>) -> bool {
        matches!(&item.value, Value::Name(name) if self.contains(name))
    }
}

impl Held {
    /// Roughly the steps that a use of it takes. One number takes 1.
    pub fn weight(&self) -> usize {
        if let Held::Value(held) = self { weight(&held.value) } else { 1 }
    }

    /// Writes what tells it from any value that could give another routine.
    pub fn fingerprint(&self, source: &Sources, text: &mut String) {
        match self {
            Held::Value(value) => fingerprint(value, source, text),
            Held::Nothing => *text += "nothing",
            Held::Unknown => *text += "unknown",
        }
        text.push(';');
    }
}

fn weight(value: &Value) -> usize {
    match value {
        Value::Integer(text) | Value::Float(text) | Value::String(text) | Value::Name(text) => {
            1 + text.len() / 64
        }
        Value::Tensor(tensor) => 2 + tensor.data().len(),
        Value::Reals(reals) => 2 + reals.numbers.len(),
        Value::Sequence(items) => 2 + items.iter().map(|item| weight(&item.value)).sum::<usize>(),
    }
}

fn fingerprint(Spanned { value, span }: &Spanned<Value>, source: &Sources, text: &mut String) {
    let written = match value {
        Value::Sequence(items) => {
            text.push('[');
            items.iter().for_each(|item| fingerprint(item, source, text));
            write!(text, "]")
        }
        Value::Name(_) | Value::String(_) => write!(text, "{value:?}{}", source.file(*span)),
        _ => write!(text, "{value:?}"),
    };
    written.expect("writing to memory cannot fail");
}

/// The operand that a key's value makes, unless it is a word or holds one.
pub fn literal(Spanned { value, span }: &Spanned<Value>) -> Option<Literal> {
    let whole = |shape, data| Tensor::new(shape, data).map(|it| Literal::Whole(Arc::new(it)));
    let real = |shape, numbers| Some(Literal::Real(Arc::new(Reals { shape, numbers })));
    match value {
        Value::Integer(digits) => whole(Vec::new(), vec![number::wrapped(digits)]),
        Value::Float(_) => real(Vec::new(), vec![*span]),
        Value::Name(word) => whole(Vec::new(), vec![word.parse::<bool>().ok()?.into()]),
        Value::String(_) => None,
        Value::Tensor(tensor) => Some(Literal::Whole(tensor.clone())),
        Value::Reals(reals) => Some(Literal::Real(reals.clone())),
        Value::Sequence(items) => {
            let element = |item: &Spanned<Value>| match &item.value {
                Value::Integer(digits) | Value::Float(digits) => Some(number::wrapped(digits)),
                _ => None,
            };
            let (shape, data) =
                (vec![items.len() as i64], items.iter().map(element).collect::<Option<_>>()?);
            match items.iter().any(|item| matches!(item.value, Value::Float(_))) {
                true => real(shape, items.iter().map(|item| item.span).collect()),
                false => whole(shape, data),
            }
        }
    }
}

impl Resolver<'_, '_> {
    pub(super) fn object(&mut self, written: &[Field]) -> Object {
        let mut object = Object::default();
        for field in latest(written) {
            let mut held = self.keys.replace(&field.value);
            if self.keys.is_key(&field.value)
                && !self.checker.spend(held.weight(), field.value.span)
            {
                held = Held::Unknown;
            }
            match held {
                Held::Value(value) => object.fields.push(Field { value, ..field }),
                Held::Nothing => object.left_out.push(field),
                Held::Unknown => object.unknown.push(field),
            }
        }
        object
    }

    /// A word never means a value of the caller's. Says so where it would mean something else.
    pub(super) fn refuse_values_as_words(&mut self, written: &[Field]) {
        for Field { key, value } in written {
            if let Value::Name(name) = &value.value
                && self.binds(base_of(name))
                && self.checker.here().global(base_of(name)).is_some()
            {
                let (key, name) = (key.text.clone(), name.clone());
                self.report(value.span, Problem::WordIsValue { key, name });
            }
        }
    }
}

impl<'a> Checker<'a> {
    /// What each of the flow's keys holds. `call` is where a call gives it the object, if one does.
    pub(super) fn arguments(
        &mut self,
        flow: &'a Definition,
        object: &Object,
        call: Option<Span>,
    ) -> Vec<Held> {
        if let Some(call) = call
            && !self.spend(flow.keys.len(), call)
        {
            return Vec::new();
        }
        let (errors, taker) = (self.report.errors(), &flow.name.text);
        let names = Vec::from_iter(flow.keys.iter().map(|key| key.name.text.as_str()));
        self.only_keys(object.all(), taker, &names);
        // A key that seems to be missing may be the one that was misspelt.
        let call = call.filter(|_| self.report.errors() == errors);

        let values = object.fields.iter().map(|it| (&it.key.text, Held::Value(it.value.clone())));
        let unknown = object.unknown.iter().map(|field| (&field.key.text, Held::Unknown));
        let mut given: HashMap<_, _> = values.chain(unknown).collect();
        let mut earlier = Keys::default();
        let mut arguments = Vec::new();
        for OwnKey { name, fallback } in &flow.keys {
            let held = given.remove(&name.text).unwrap_or_else(|| match fallback {
                Fallback::Is(default) => earlier.replace(default),
                Fallback::Optional => Held::Nothing,
                Fallback::Required => {
                    if let Some(call) = call {
                        let (key, taker) = (name.text.clone(), taker.clone());
                        self.report.add(call, Problem::MissingKey { key, taker });
                    }
                    Held::Unknown
                }
            });
            let held = if self.spend(held.weight(), name.span) { held } else { Held::Unknown };
            earlier.insert(name, held.clone());
            arguments.push(held);
        }
        arguments
    }
}
