//! The grammar. Every rule is boxed, which keeps the types small and the build short.

mod atom;
mod body;
mod declaration;
mod definition;
mod item;
mod literal;
mod recovery;
mod statement;

use chumsky::error::{RichPattern, RichReason};
use chumsky::extra::SimpleState;
use chumsky::input::MappedInput;
use chumsky::prelude::*;

use super::token::{Lexeme, Token};
use super::{Item, Span};
use crate::diagnostic::{Problem, Report};
use crate::source::Sources;

type Tokens<'s> = MappedInput<'s, Token, Span, &'s [Lexeme]>;
type Mistake<'s> = Rich<'s, Token, Span, Problem>;
type Extra<'s> = extra::Full<Mistake<'s>, SimpleState<State<'s>>, ()>;
type Rule<'s, T> = Boxed<'s, 's, Tokens<'s>, T, Extra<'s>>;

struct State<'s> {
    text: &'s str,
    recoveries: usize,
}

pub fn parse(lexemes: &[Lexeme], source: &Sources, report: &mut Report) -> Vec<Item> {
    let last = lexemes.iter().rfind(|(token, _)| *token != Token::Newline);
    let end = last.map_or(0, |(_, span)| span.end);
    let tokens = lexemes.split_token_span((end..end).into());
    let mut state = SimpleState(State { text: &source.text, recoveries: 0 });
    let (items, mistakes) =
        item::program().parse_with_state(tokens, &mut state).into_output_errors();
    for mistake in mistakes {
        let span = if mistake.found().is_none() && mistake.expected().len() > 0 {
            (end..end).into()
        } else {
            *mistake.span()
        };
        match mistake.into_reason() {
            RichReason::Custom(problem) => report.add(span, problem),
            RichReason::ExpectedFound { expected, found } => {
                let found = match found.as_deref() {
                    Some(Token::Refused) => continue,
                    Some(Token::Name | Token::Integer | Token::Float | Token::Decorator) => {
                        format!("'{}'", source.quote(span))
                    }
                    Some(token) => token.to_string(),
                    None => "the end of the file".to_owned(),
                };
                report.add(span, Problem::Unexpected { expected: alternatives(&expected), found });
            }
        }
    }
    items.unwrap_or_default()
}

fn alternatives(patterns: &[RichPattern<Token>]) -> String {
    let describe = |pattern: &RichPattern<Token>| match pattern {
        RichPattern::Token(token) => Some(token.to_string()),
        RichPattern::Label(label) => Some(label.to_string()),
        _ => None,
    };
    match patterns.iter().filter_map(describe).collect::<Vec<_>>().as_slice() {
        [] => "something else".to_owned(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}
