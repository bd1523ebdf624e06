//! `calc::lambda_flow` and `calc::ml::` definitions.

use chumsky::prelude::*;

use super::atom::*;
use super::body::body;
use super::declaration::declared_name;
use super::literal::{hyperparameters, key_value};
use super::statement::decorator;
use super::{Mistake, Rule};
use crate::diagnostic::Problem;
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{Body, Declaration, Decorator, Definition, Fallback, OwnKey, Word};

type Parameter = (Word, Option<Declaration>);

pub fn decorators<'s>() -> Rule<'s, Vec<Decorator>> {
    decorator().then_ignore(newline()).repeated().collect().boxed()
}

/// A definition from `calc::` on.
pub fn definition<'s>() -> Rule<'s, Definition> {
    let signature =
        |keys| (name().then(parameters(keys)).then_ignore(newline())).then(decorators()).boxed();
    let flow = keyword("lambda_flow")
        .labelled("'lambda_flow' or 'ml::'")
        .ignore_then(signature(keys()))
        .then(body().map(Body::Flow));
    let no_keys = when(|_| false).to(Vec::new()).boxed();
    let model = (namespace("ml").ignore_then(name()).then(signature(no_keys)))
        .then(hyperparameters())
        .map(|((algorithm, signature), hyperparameters)| {
            (signature, Body::Model { algorithm, hyperparameters })
        });
    (keyword("calc")
        .labelled("'calc::'")
        .then(just(Token::Path))
        .ignore_then(flow.or(model))
        .then(returns()))
    .validate(|((((name, (parameters, keys)), decorators), body), returns), _, emitter| {
        if matches!(body, Body::Model { .. }) && returns.is_empty() {
            emitter.emit(Mistake::custom(name.span, Problem::ModelWithoutReturn));
        }
        let (parameters, declarations): (_, Vec<_>) = parameters.into_iter().unzip();
        let declarations = (0..).zip(declarations).filter_map(|(at, it)| Some((at, it?))).collect();
        Definition { name, decorators, parameters, declarations, keys, body, returns }
    })
    .boxed()
}

/// The parameters in their brackets, the last of which may be the object of keys.
fn parameters<'s>(keys: Rule<'s, Vec<OwnKey>>) -> Rule<'s, (Vec<Parameter>, Vec<OwnKey>)> {
    let names = declared_name().separated_by(just(Token::Comma)).at_least(1).collect::<Vec<_>>();
    let last = text_of(Token::Comma).ignore_then(keys.clone()).or_not();
    let some = names.then(last.map(Option::unwrap_or_default));
    let none = keys.or_not().map(|keys| (Vec::new(), keys.unwrap_or_default()));
    within(Bracket::Round, some.or(none).boxed())
}

/// `{stride: 1, heads, pads?}`.
fn keys<'s>() -> Rule<'s, Vec<OwnKey>> {
    let fallback = choice((
        just(Token::Colon).ignore_then(spanned(key_value())).map(Fallback::Is),
        just(Token::Question).to(Fallback::Optional),
        empty().to(Fallback::Required),
    ));
    let key = name().then(fallback).map(|(name, fallback)| OwnKey { name, fallback });
    when(|ahead| ahead.token(0) == Some(Token::Open(Bracket::Curly)))
        .ignore_then(list(Bracket::Curly, key.boxed()))
        .boxed()
}

fn returns<'s>() -> Rule<'s, Vec<Word>> {
    // With a bracket after it, `return` starts a top-level statement.
    let has_clause = |ahead: Ahead| {
        let clause = ahead.skip(usize::from(ahead.token(0) == Some(Token::Newline)));
        clause.name(0) == Some("return") && clause.token(1) != Some(Token::Open(Bracket::Round))
    };
    let names = name().separated_by(just(Token::Comma).then(newline())).at_least(1).collect();
    let clause = newline().then(keyword("return")).ignore_then(names).then_ignore(statement_end());
    when(move |ahead| !has_clause(ahead)).to(Vec::new()).or(clause).boxed()
}
