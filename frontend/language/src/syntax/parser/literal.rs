//! Numbers, tensors and objects.

use std::sync::Arc;

use chumsky::prelude::*;
use mnc_graph::Tensor;

use super::atom::{dotted, list, matching, name, spanned, string, text_of, when, within};
use super::{Mistake, Rule};
use crate::diagnostic::Problem;
use crate::source::bytes;
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{Field, Literal, Value, Word, tensor};

/// A number or a tensor. One that is refused stands as 0, so that checking goes on.
pub fn literal<'s>() -> Rule<'s, Literal> {
    let cell = recursive(|cell| {
        let number = matching(|token, _| matches!(token, Token::Integer | Token::Float));
        let list = list(Bracket::Square, cell.boxed());
        number.ignored().or(list.ignored()).labelled("a number or a tensor")
    });
    (cell.boxed().validate(|(), extra, emitter| {
        tensor::read(extra.slice(), extra.state().text).unwrap_or_else(|(span, problem)| {
            emitter.emit(Mistake::custom(span, problem));
            Literal::Whole(Arc::new(Tensor::scalar(0)))
        })
    }))
    .boxed()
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
        let tensor = literal().map(|literal| match literal {
            Literal::Whole(tensor) => Value::Tensor(tensor),
            Literal::Real(reals) => Value::Reals(reals),
        });
        choice((scalar(name), tensor, tuple)).labelled("a value")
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
    list(Bracket::Curly, field(Token::Colon, key_value()))
}

pub fn key_value<'s>() -> Rule<'s, Value> {
    // A tensor would lose what such a list says, so it keeps its digits and names.
    let is_no_tensor = |ahead: Ahead| {
        let items = ahead.skip(1).lexemes.iter().filter(|&&(token, _)| token != Token::Comma);
        let numbers = items
            .take_while(|(token, _)| matches!(token, Token::Integer | Token::Float | Token::Name));
        let mut digits = numbers.map(|&(_, span)| &ahead.text[bytes(span)]);
        ahead.token(0) == Some(Token::Open(Bracket::Square))
            && digits.any(|digits| digits.parse::<i32>().is_err())
    };
    let path = name()
        .then(dotted())
        .map_with(|(first, rest), extra| Word { text: first.text + &rest, span: extra.span() });
    choice((when(is_no_tensor).ignore_then(flat_list()), value(path.boxed())))
        .labelled("a value")
        .boxed()
}

fn flat_list<'s>() -> Rule<'s, Value> {
    let items = spanned(scalar(name())).separated_by(just(Token::Comma)).at_least(1);
    within(Bracket::Square, items.allow_trailing().collect().boxed()).map(Value::Sequence).boxed()
}

/// The block of a `calc::ml::` definition.
pub fn hyperparameters<'s>() -> Rule<'s, Vec<Field>> {
    list(Bracket::Curly, field(Token::Colon, scalar(name()).or(flat_list()).boxed()))
        .map_err(|mistake| Mistake::custom(*mistake.span(), Problem::BadHyperparameter))
        .boxed()
}
