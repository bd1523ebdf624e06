//! A name with the shape and the range that are declared for it.

use chumsky::prelude::*;

use super::Rule;
use super::atom::*;
use crate::syntax::token::{Bracket, Token};
use crate::syntax::{Declaration, Word, number};

/// `x`, `x: [?, 64]`, `x: scalar`, `x in 0..16` or `x: [3] in -1.0..1.0`.
pub fn declared_name<'s>() -> Rule<'s, (Word, Option<Declaration>)> {
    let length = (text_of(Token::Integer).map(|digits| Some(number::truncated(digits))))
        .or(text_of(Token::Question).to(None))
        .labelled("a length or '?'");
    let shape = (list(Bracket::Square, length.boxed()).or(keyword("scalar").to(Vec::new())))
        .labelled("a shape such as [?, 64] or scalar");
    let bound = matching(|token, _| matches!(token, Token::Integer | Token::Float))
        .map_with(|_, extra| extra.span())
        .labelled("a number")
        .boxed();
    let dots = text_of(Token::Dot).labelled("'..'");
    let range =
        (bound.clone().then_ignore(dots.clone().then(dots)).then(bound)).map(<[_; 2]>::from);
    (name().then(text_of(Token::Colon).ignore_then(shape).or_not()))
        .then(keyword("in").ignore_then(range).or_not())
        .map_with(|((name, shape), range), extra| {
            let is_declared = shape.is_some() || range.is_some();
            (name, is_declared.then(|| Declaration { shape, range, span: extra.span() }))
        })
        .boxed()
}
