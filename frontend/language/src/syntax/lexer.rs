//! Splits text into tokens. A bad character is a token too.

use chumsky::extra::SimpleState;
use chumsky::prelude::*;

use super::Span;
use super::meter::Meter;
use super::token::{Bracket, Lexeme, Token, is_name_character};
use crate::source::bytes;

type Extra = extra::State<SimpleState<Meter>>;

/// Stops at the token that passes the limit, and gives its span too. Adds to `tokens`.
pub fn lex(text: &str, tokens: &mut usize) -> (Vec<Lexeme>, Option<Span>) {
    let blanks = one_of(" \t\r").repeated();
    let lexeme = token().try_map_with(|token, extra| {
        let SimpleSpan { start, end, .. } = extra.span();
        if extra.state().is_past_limit() {
            return Err(EmptyErr::default());
        }
        extra.state().count(token);
        Ok((token, Span::from(start as u32..end as u32)))
    });
    let lexer = blanks.ignore_then(lexeme.then_ignore(blanks).repeated().collect()).lazy();
    let mut meter = SimpleState(Meter::new(*tokens));
    let lexemes: Vec<Lexeme> =
        lexer.parse_with_state(text, &mut meter).into_output().expect("it may stop anywhere");
    let excess = lexemes.last().filter(|_| meter.is_past_limit()).map(|&(_, span)| span);
    *tokens = meter.tokens;
    (lexemes, excess)
}

/// Leaves one newline for each run of empty lines, so that nothing needs to look past more.
pub fn drop_comments(lexemes: &mut Vec<Lexeme>) {
    for (token, span) in lexemes.iter_mut().filter(|(token, _)| *token == Token::Comment) {
        (*token, span.end) = (Token::Newline, span.start);
    }
    lexemes.dedup_by(|later, earlier| later.0 == Token::Newline && earlier.0 == Token::Newline);
}

/// The text's tokens, with one blank wherever blanks, comments or line ends part two of them.
pub fn on_one_line(text: &str) -> String {
    let (mut line, mut end) = (String::new(), 0);
    for (token, span) in lex(text, &mut 0).0 {
        if !matches!(token, Token::Comment | Token::Newline) {
            line += if span.start > end { " " } else { "" };
            line += &text[bytes(span)];
            end = span.end;
        }
    }
    line
}

fn token<'s>() -> impl Parser<'s, &'s str, Token, Extra> {
    let name = any()
        .filter(|&first: &char| is_name_character(first) && !first.is_ascii_digit())
        .then(any().filter(|&later: &char| is_name_character(later)).repeated());
    let digits = any().filter(char::is_ascii_digit).repeated().at_least(1);
    let number = (just('-').or_not().then(digits))
        .ignore_then(just('.').then(digits).or_not())
        .map(|fraction| if fraction.is_some() { Token::Float } else { Token::Integer });
    let string = |quote: char| {
        (just(quote).then(none_of([quote, '\n']).repeated()))
            .ignore_then(just(quote).or_not())
            .map(|end| if end.is_some() { Token::String } else { Token::UnclosedString })
    };
    let single = any().map(|character| match character {
        '(' => Token::Open(Bracket::Round),
        '[' => Token::Open(Bracket::Square),
        '{' => Token::Open(Bracket::Curly),
        ')' => Token::Close(Bracket::Round),
        ']' => Token::Close(Bracket::Square),
        '}' => Token::Close(Bracket::Curly),
        '<' | '>' => Token::Comparison,
        ':' => Token::Colon,
        ',' => Token::Comma,
        ';' => Token::Semicolon,
        '.' => Token::Dot,
        '?' => Token::Question,
        '=' => Token::Equals,
        '-' => Token::Hyphen,
        '\n' => Token::Newline,
        _ => Token::Stray,
    });
    choice((
        number,
        name.to(Token::Name),
        just("-rot").to(Token::Name),
        just('@').then(name).to(Token::Decorator),
        string('"'),
        string('\''),
        just('#').then(none_of('\n').repeated()).to(Token::Comment),
        just("::").to(Token::Path),
        just("=>").to(Token::Arrow),
        one_of("=<>!").then(just('=')).to(Token::Comparison),
        single,
    ))
}
