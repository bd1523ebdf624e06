//! Refuses the tokens that are wrong wherever they stand.

use std::mem::discriminant;

use super::token::{Ahead, Lexeme, Token};
use crate::diagnostic::{Problem, Report};
use crate::limits::MAX_NAME_BYTES;
use crate::source::{Sources, bytes, printable};

/// Reports each kind of mistake once in a statement.
pub fn refuse(lexemes: &mut [Lexeme], source: &Sources, report: &mut Report) {
    let mut reported = Vec::new();
    let mut previous = Token::Newline;
    for position in 0..lexemes.len() {
        let (token, span) = lexemes[position];
        let ahead = Ahead { lexemes: &lexemes[position..], text: &source.text };
        if let Some(problem) = problem(previous, ahead, source) {
            lexemes[position].0 = Token::Refused;
            if !reported.contains(&discriminant(&problem)) {
                reported.push(discriminant(&problem));
                report.add(span, problem);
            }
        } else if token.ends_line() {
            reported.clear();
        }
        previous = token;
    }
}

fn problem(previous: Token, ahead: Ahead, source: &Sources) -> Option<Problem> {
    let (token, span) = ahead.lexemes[0];
    let written = &ahead.text[bytes(span)];
    let is_joined = || {
        ahead.lexemes.get(1).is_some_and(|&(next, after)| {
            matches!(next, Token::Name | Token::Hyphen) && after.start == span.end
        })
    };
    Some(match token {
        Token::UnclosedString => Problem::UnclosedString,
        Token::Stray => character(written, source.quote(span)),
        Token::Hyphen if !is_joined() => character(written, source.quote(span)),
        Token::Integer if previous == Token::Path && written.len() > MAX_NAME_BYTES => {
            Problem::NameTooLong
        }
        Token::Arrow => Problem::Lambda,
        Token::Name | Token::Decorator if written.len() > MAX_NAME_BYTES => Problem::NameTooLong,
        Token::Name if written == "lambda" && ahead.token(1) != Some(Token::Colon) => {
            Problem::Lambda
        }
        Token::Name
            if ahead.namespace() == Some("mnd") && ahead.name(2) == Some("backpropagation") =>
        {
            let is_directive = previous.ends_line() && ahead.token(3) == Some(Token::Equals);
            return (!is_directive).then_some(Problem::Backpropagation);
        }
        _ => return None,
    })
}

fn character(written: &str, visible: String) -> Problem {
    let op = match visible.as_str() {
        "+" => "add",
        "-" => "sub",
        "*" => "mul",
        "/" => "div",
        _ => {
            let shown = match written.chars().next() {
                Some(c) if !visible.chars().eq([printable(c)]) && !c.is_whitespace() => {
                    "this character".to_owned()
                }
                Some(c) if !c.is_ascii_graphic() => format!("the character U+{:04X}", u32::from(c)),
                _ => format!("the character '{visible}'"),
            };
            return Problem::StrayCharacter { shown };
        }
    };
    Problem::ArithmeticSign { sign: visible, op }
}
