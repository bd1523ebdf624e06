//! The body of a flow.
//!
//! It is read as a flat list of lines and nested afterwards, so a missing or surplus `end` is one
//! error and costs none of the statements around it.

use chumsky::input::Emitter;
use chumsky::prelude::*;

use super::atom::*;
use super::recovery::skip_statement;
use super::statement::{decorator, statement};
use super::{Mistake, Rule};
use crate::diagnostic::Problem;
use crate::syntax::token::{Ahead, Bracket, Token};
use crate::syntax::{Decorator, Element, Span, Spanned, Statement, number};

#[derive(Clone)]
enum Line {
    Clock(Spanned<i64>),
    Repeat(Spanned<i64>),
    End,
    Decorator(Decorator),
    Statement(Statement),
}

pub fn body<'s>() -> Rule<'s, Vec<Element>> {
    let clock = keyword("@clock").ignore_then(count()).then_ignore(just(Token::Colon));
    let is_clock = keyword("@clock").rewind();
    let is_end = |ahead: Ahead| ahead.token(0) != Some(Token::Equals);
    let line = choice((
        clock.map(Line::Clock),
        is_clock.not().ignore_then(decorator()).map(Line::Decorator),
        repeat_head().map(Line::Repeat),
        keyword("end").then(when(is_end)).to(Line::End),
        statement().map(Line::Statement),
    ))
    .labelled("a statement")
    .recover_with(via_parser(skip_statement().map(Statement::Broken).map(Line::Statement)));
    let has_more = when(|ahead| ahead.token(0).is_some_and(|token| !token.ends_statement()));
    let lines = has_more.ignore_then(spanned(line.boxed())).then_ignore(separators()).repeated();
    let elements = lines.collect().validate(|lines, _, emitter| nest(lines, emitter));
    within(Bracket::Curly, separators().ignore_then(elements).boxed())
}

fn count<'s>() -> Rule<'s, Spanned<i64>> {
    let integer = text_of(Token::Integer).map(number::truncated).labelled("an integer");
    within(Bracket::Round, spanned(integer.boxed()))
}

/// `repeat(n):`. A malformed one still opens a loop, of one pass, so that its `end` has a match.
pub fn repeat_head<'s>() -> Rule<'s, Spanned<i64>> {
    let rubble = matching(|token, _| token != Token::Colon && !token.ends_statement()).repeated();
    let count = count().map(Some).or(rubble.to(None));
    let colon = look(|ahead| Some(ahead.token(0) == Some(Token::Colon)));
    (keyword("repeat").ignore_then(count).then(colon))
        .validate(|(count, has_colon), extra, emitter| {
            let span: Span = extra.span();
            match (&count, has_colon) {
                (None, _) => emitter.emit(Mistake::custom(span, Problem::RepeatWithoutCount)),
                (_, false) => emitter.emit(Mistake::custom(span, Problem::RepeatWithoutColon)),
                _ => {}
            }
            count.unwrap_or(Spanned { value: 1, span })
        })
        .then_ignore(text_of(Token::Colon).or_not())
        .boxed()
}

fn nest(lines: Vec<Spanned<Line>>, emitter: &mut Emitter<Mistake>) -> Vec<Element> {
    let mut refuse = |span, problem| emitter.emit(Mistake::custom(span, problem));
    let mut elements = Vec::new();
    let mut decorators: Vec<Decorator> = Vec::new();
    let mut open_loops = Vec::new();
    for Spanned { value: line, span } in lines {
        if !matches!(line, Line::Decorator(_) | Line::Statement(_))
            && let Some(dangling) = std::mem::take(&mut decorators).pop()
        {
            refuse(dangling.name.span, Problem::DanglingDecorator);
        }
        let in_loop = !open_loops.is_empty();
        match line {
            Line::Clock(_) | Line::Decorator(_) if in_loop => {
                refuse(span, Problem::DecoratorInRepeat)
            }
            Line::Clock(number) => elements.push(Element::Clock(number)),
            Line::Decorator(decorator) => decorators.push(decorator),
            Line::Repeat(count) => {
                open_loops.push(span);
                if in_loop {
                    refuse(span, Problem::MisplacedRepeat { place: "inside another 'repeat'" });
                } else {
                    elements.push(Element::Repeat { count, statements: Vec::new() });
                }
            }
            Line::End if in_loop => drop(open_loops.pop()),
            Line::End => refuse(span, Problem::StrayEnd),
            Line::Statement(statement) => match elements.last_mut() {
                Some(Element::Repeat { statements, .. }) if in_loop => {
                    // The `end` may be what was wrong with the statement.
                    if let Statement::Broken(broken) = &statement
                        && broken.names.iter().any(|name| name == "end")
                    {
                        open_loops.pop();
                    }
                    statements.push(statement);
                }
                _ => elements.push(Element::Statement(std::mem::take(&mut decorators), statement)),
            },
        }
    }
    if let Some(dangling) = decorators.pop() {
        refuse(dangling.name.span, Problem::DanglingDecorator);
    }
    if let Some(&span) = open_loops.first() {
        refuse(span, Problem::UnclosedRepeat);
        // Where the loop should end is unknown, so its statements are checked as if it had none.
        if let Some(Element::Repeat { statements, .. }) = elements.pop() {
            elements
                .extend(statements.into_iter().map(|inner| Element::Statement(Vec::new(), inner)));
        }
    }
    elements
}
