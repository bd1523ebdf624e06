//! `calc::lambda_flow` and `calc::ml::` definitions.

use chumsky::prelude::*;

use super::atom::*;
use super::body::body;
use super::literal::hyperparameters;
use super::statement::decorator;
use super::{Mistake, Rule};
use crate::diagnostic::Problem;
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{Body, Decorator, Definition, Word};

pub fn decorators<'s>() -> Rule<'s, Vec<Decorator>> {
    decorator().then_ignore(newline()).repeated().collect().boxed()
}

/// A definition from `calc::` on.
pub fn definition<'s>() -> Rule<'s, Definition> {
    let signature = (name().then(list(Bracket::Round, name())).then_ignore(newline()))
        .then(decorators())
        .boxed();
    let flow = keyword("lambda_flow")
        .labelled("'lambda_flow' or 'ml::'")
        .ignore_then(signature.clone())
        .then(body().map(Body::Flow));
    let model = (namespace("ml").ignore_then(name()).then(signature).then(hyperparameters())).map(
        |((algorithm, signature), hyperparameters)| {
            (signature, Body::Model { algorithm, hyperparameters })
        },
    );
    (keyword("calc")
        .labelled("'calc::'")
        .then(just(Token::Path))
        .ignore_then(flow.or(model))
        .then(returns()))
    .validate(|((((name, parameters), decorators), body), returns), _, emitter| {
        if matches!(body, Body::Model { .. }) && returns.is_empty() {
            emitter.emit(Mistake::custom(name.span, Problem::ModelWithoutReturn));
        }
        Definition { name, decorators, parameters, body, returns }
    })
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
