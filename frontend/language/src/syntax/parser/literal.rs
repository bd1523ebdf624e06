//! Numbers, tensors and objects.

use std::sync::Arc;

use chumsky::prelude::*;
use mnc_graph::Tensor;

use super::atom::{list, matching, name, spanned, string, text_of, within};
use super::{Mistake, Rule};
use crate::diagnostic::{Counted, Problem};
use crate::syntax::lexer::{Bracket, Token};
use crate::syntax::{Field, Span, Spanned, Value, Word, number};

enum Cell {
    Number(i32),
    Float,
    List(Box<[Spanned<Cell>]>),
}

/// A number or a tensor. One that is refused stands as 0, so that checking goes on.
pub fn literal<'s>() -> Rule<'s, Arc<Tensor>> {
    let cell = recursive(|cell| {
        choice((
            text_of(Token::Integer).map(|text| Cell::Number(number::wrapped(text))),
            text_of(Token::Float).map(|_| Cell::Float),
            list(Bracket::Square, cell.boxed()).map(|cells| Cell::List(cells.into())),
        ))
        .labelled("a number or a tensor")
        .map_with(|value, extra| Spanned { value, span: extra.span() })
    });
    cell.validate(|cell, _, emitter| {
        Arc::new(tensor(&cell).unwrap_or_else(|(span, problem)| {
            emitter.emit(Mistake::custom(span, problem));
            Tensor::scalar(0)
        }))
    })
    .boxed()
}

fn tensor(root: &Spanned<Cell>) -> Result<Tensor, (Span, Problem)> {
    let mut shape = Vec::new();
    let mut first = Some(root);
    while let Some(Cell::List(cells)) = first.map(|cell| &cell.value) {
        shape.push(cells.len() as i64);
        first = cells.first();
    }
    let mut data = Vec::new();
    flatten(root, &shape, &mut data)?;
    Tensor::new(shape, data).ok_or((root.span, Problem::LiteralTooLarge))
}

fn flatten(
    cell: &Spanned<Cell>,
    shape: &[i64],
    data: &mut Vec<i32>,
) -> Result<(), (Span, Problem)> {
    let found = match (&cell.value, shape) {
        (Cell::Float, _) => return Err((cell.span, Problem::FloatValue)),
        (Cell::Number(value), []) => {
            data.push(*value);
            return Ok(());
        }
        (Cell::List(cells), [length, inner @ ..]) if cells.len() as i64 == *length => {
            return cells.iter().try_for_each(|cell| flatten(cell, inner, data));
        }
        (Cell::Number(_), _) => None,
        (Cell::List(cells), _) => Some(cells.len()),
    };
    let describe = |length: Option<usize>| match length {
        Some(length) => format!("a list of {}", Counted(length, "element")),
        None => "a number".to_owned(),
    };
    let expected = describe(shape.first().map(|&length| length as usize));
    Err((cell.span, Problem::RaggedLiteral { expected, found: describe(found) }))
}

pub fn integer<'s>() -> Rule<'s, Value> {
    text_of(Token::Integer).map(|text| Value::Integer(text.to_owned())).boxed()
}

/// A number, a string, or a name as `name` reads one.
pub fn scalar<'s>(name: Rule<'s, Word>) -> Rule<'s, Value> {
    choice((
        integer(),
        text_of(Token::Float).map(|text| Value::Float(text.to_owned())),
        string().map(|word| Value::String(word.text)),
        name.map(|word| Value::Name(word.text)),
    ))
    .labelled("a value")
    .boxed()
}

pub fn value<'s>(name: Rule<'s, Word>) -> Rule<'s, Value> {
    recursive(|value| {
        let elements =
            spanned(value.boxed()).separated_by(just(Token::Comma)).at_least(1).collect();
        let tuple = within(Bracket::Round, elements.boxed()).map(Value::Sequence);
        choice((scalar(name), literal().map(Value::Tensor), tuple)).labelled("a value")
    })
    .boxed()
}

/// `key: value`, or `key = value`.
pub fn field<'s>(joint: Token, value: Rule<'s, Value>) -> Rule<'s, Field> {
    (name().then_ignore(just(joint)).then(spanned(value)))
        .map(|(key, value)| Field { key, value })
        .boxed()
}

pub fn object<'s>() -> Rule<'s, Vec<Field>> {
    list(Bracket::Curly, field(Token::Colon, value(name())))
}

/// The block of a `calc::ml::` definition.
pub fn hyperparameters<'s>() -> Rule<'s, Vec<Field>> {
    let switch = matching(|token, text| token == Token::Name && matches!(text, "true" | "false"));
    let sweep = spanned(integer()).separated_by(just(Token::Comma)).at_least(1).allow_trailing();
    let value = choice((
        integer(),
        switch.map(|text| Value::Name(text.to_owned())),
        within(Bracket::Square, sweep.collect().boxed()).map(Value::Sequence),
    ));
    list(Bracket::Curly, field(Token::Colon, value.boxed()))
        .map_err(|mistake| Mistake::custom(*mistake.span(), Problem::BadHyperparameter))
        .boxed()
}
