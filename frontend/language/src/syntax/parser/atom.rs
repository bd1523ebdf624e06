//! Single tokens, and the shapes that many rules share.

use chumsky::DefaultExpected;
use chumsky::error::LabelError;
use chumsky::input::InputRef;
use chumsky::prelude::*;
use chumsky::primitive::select;

use super::{Extra, Rule, Tokens};
use crate::source::bytes;
use crate::syntax::token::{Ahead, Bracket, Token, is_name_character};
use crate::syntax::{Span, Spanned, Word};

/// A token's text. A message does not list it as expected unless it is labelled.
pub fn text_of<'s>(wanted: Token) -> Rule<'s, &'s str> {
    matching(move |token, _| token == wanted)
}

pub fn keyword<'s>(wanted: &'static str) -> Rule<'s, &'s str> {
    matching(move |token, text| matches!(token, Token::Name | Token::Decorator) && text == wanted)
}

pub fn matching<'s>(accepts: impl Fn(Token, &str) -> bool + 's) -> Rule<'s, &'s str> {
    select::<_, Tokens<'s>, _, Extra<'s>>(move |token, extra| {
        let span = extra.span();
        let text: &'s str = extra.state().text;
        Some(&text[bytes(span)]).filter(|text| accepts(token, text))
    })
    .boxed()
}

pub fn namespace<'s>(name: &'static str) -> Rule<'s, &'s str> {
    keyword(name).then_ignore(text_of(Token::Path)).boxed()
}

pub fn name<'s>() -> Rule<'s, Word> {
    word(text_of(Token::Name)).labelled("a name").boxed()
}

pub fn string<'s>() -> Rule<'s, Word> {
    word(text_of(Token::String).map(|text| &text[1..text.len() - 1]).boxed())
        .labelled("a string")
        .boxed()
}

pub fn word<'s>(text: Rule<'s, &'s str>) -> Rule<'s, Word> {
    text.map_with(|text, extra| Word { text: text.to_owned(), span: extra.span() }).boxed()
}

/// What follows the name in `model.layer.0."odd-name"`, with its dots and without its quotes.
pub fn dotted<'s>() -> Rule<'s, String> {
    // The lexer takes the `0.1` of `layer.0.1` for a decimal.
    let digits = word(matching(|token, _| matches!(token, Token::Integer | Token::Float)));
    let part = choice((name(), digits, string())).labelled("a name");
    let parts = text_of(Token::Dot).ignore_then(part).repeated().collect::<Vec<_>>();
    parts.map(|parts| parts.iter().flat_map(|part| [".", &part.text]).collect()).boxed()
}

/// A device alias, which may hold hyphens.
pub fn alias<'s>() -> Rule<'s, Word> {
    joined(Token::Name, &[Token::Name, Token::Hyphen, Token::Integer]).labelled("a name").boxed()
}

/// One word made of tokens with no blank between them.
pub fn joined<'s>(first: Token, later: &'static [Token]) -> Rule<'s, Word> {
    let continuation = select::<_, Tokens<'s>, _, Extra<'s>>(move |token, extra| {
        let start = extra.span().start as usize;
        let touches = |last: char| is_name_character(last) || last == '-' || last == '.';
        (later.contains(&token) && extra.state().text[..start].ends_with(touches)).then_some(())
    });
    let whole = text_of(first).then(continuation.repeated()).map_with(|_, extra| {
        let span: Span = extra.span();
        let text: &'s str = extra.state().text;
        &text[bytes(span)]
    });
    word(whole.boxed())
}

pub fn spanned<'s, T: 's>(rule: Rule<'s, T>) -> Rule<'s, Spanned<T>> {
    rule.map_with(|value, extra| Spanned { value, span: extra.span() }).boxed()
}

pub fn within<'s, T: 's>(bracket: Bracket, rule: Rule<'s, T>) -> Rule<'s, T> {
    rule.delimited_by(just(Token::Open(bracket)), just(Token::Close(bracket))).boxed()
}

/// Any number of elements between brackets. Only round ones refuse a trailing comma.
pub fn list<'s, T: 's>(bracket: Bracket, element: Rule<'s, T>) -> Rule<'s, Vec<T>> {
    let elements = element.separated_by(just(Token::Comma));
    let elements = if bracket == Bracket::Round { elements } else { elements.allow_trailing() };
    within(bracket, elements.collect().boxed())
}

pub fn newline<'s>() -> Rule<'s, ()> {
    text_of(Token::Newline).or_not().ignored().boxed()
}

pub fn separators<'s>() -> Rule<'s, ()> {
    matching(|token, _| token.ends_line()).repeated().boxed()
}

/// Succeeds before the end of a statement, which it leaves to be read.
pub fn statement_end<'s>() -> Rule<'s, ()> {
    when(|ahead| ahead.token(0).is_none_or(Token::ends_statement))
        .labelled("the end of the statement")
        .boxed()
}

/// Reads nothing, and succeeds if what follows passes the test.
pub fn when<'s>(test: impl Fn(Ahead) -> bool + 's) -> Rule<'s, ()> {
    look(move |ahead| test(ahead).then_some(()))
}

/// Reads nothing, and gives what it finds in the tokens that follow.
pub fn look<'s, T: 's>(find: impl Fn(Ahead<'s>) -> Option<T> + 's) -> Rule<'s, T> {
    custom(move |input| {
        let ahead = ahead(input);
        find(ahead).ok_or_else(|| {
            let span = ahead.lexemes.first().map_or((0..0).into(), |&(_, span)| span);
            let (expected, found) =
                ([DefaultExpected::SomethingElse], ahead.token(0).map(Into::into));
            LabelError::<Tokens<'s>, _>::expected_found(expected, found, span)
        })
    })
    .boxed()
}

pub fn ahead<'s>(input: &mut InputRef<'s, '_, Tokens<'s>, Extra<'s>>) -> Ahead<'s> {
    let cursor = input.cursor();
    Ahead { lexemes: input.slice_from(&cursor..), text: input.state().text }
}
