//! Finds the credentials in a source, so that no message shows them.
//!
//! It works on tokens and errs toward hiding, because a device block that does not parse is the
//! one most likely to be quoted.

use super::Span;
use super::token::{Ahead, Bracket, Lexeme, Token};
use crate::source::bytes;

const KEYS: [&str; 4] = ["password", "pass", "token", "secret"];
/// Any other field of a device may be a credential under a misspelt name.
const OPEN_FIELDS: [&str; 4] = ["host", "port", "discover", "user"];

/// Gives sorted, disjoint spans, each within one line.
pub fn find(lexemes: &[Lexeme], text: &str) -> Vec<Span> {
    let mut secrets = Vec::new();
    let mut in_device = false;
    let mut previous = Token::Newline;
    let mut ahead = Ahead { lexemes, text };
    while let Some(&(token, span)) = ahead.lexemes.first() {
        let written = &text[bytes(span)];
        let mut length = 1;
        let is_closed_field =
            in_device && ahead.token(1) == Some(Token::Equals) && !OPEN_FIELDS.contains(&written);
        let is_key = || is_closed_field || after_keys(written).next().is_some();
        match token {
            Token::Name if ahead.starts_item() => in_device = written == "device",
            Token::Close(Bracket::Curly) => in_device = false,
            Token::Name if previous != Token::Path && is_key() => {
                if let Some((start, count)) = value(ahead, in_device) {
                    length = start + count;
                    let (first, last) = (ahead.lexemes[start].1, ahead.lexemes[length - 1].1);
                    secrets.push((first.start..last.end).into());
                }
            }
            // A misplaced quote or a `#` can swallow a whole field.
            Token::Comment | Token::String | Token::UnclosedString if assigns_key(written) => {
                let rest = ahead.lexemes.iter().take_while(|(token, _)| *token != Token::Newline);
                let (count, end) = rest.fold((0, 0), |(count, _), (_, span)| (count + 1, span.end));
                length = count;
                secrets.push((span.start..end).into());
            }
            _ => {}
        }
        previous = token;
        ahead = ahead.skip(length);
    }
    secrets
}

/// What follows each mention of a key.
fn after_keys(text: &str) -> impl Iterator<Item = &[u8]> {
    let rest = move |at: usize, key: &str| {
        let (word, rest) = text.as_bytes()[at..].split_at_checked(key.len())?;
        word.eq_ignore_ascii_case(key.as_bytes()).then_some(rest)
    };
    (0..text.len()).filter_map(move |at| KEYS.iter().find_map(|key| rest(at, key)))
}

fn assigns_key(text: &str) -> bool {
    after_keys(text).any(|rest| rest.trim_ascii_start().starts_with(b"="))
}

/// Where the value after a key starts, and how many lexemes it has.
fn value(key: Ahead, in_device: bool) -> Option<(usize, usize)> {
    let is_assigned = key.token(1) == Some(Token::Equals);
    let mut start = 1 + usize::from(is_assigned || key.token(1) == Some(Token::Colon));
    let mut after_breaks = start;
    while matches!(key.token(after_breaks), Some(Token::Newline | Token::Comment)) {
        after_breaks += 1;
    }
    let is_quoted = matches!(key.token(after_breaks), Some(Token::String | Token::UnclosedString));
    if is_quoted || in_device && is_assigned {
        start = after_breaks;
    }
    let value = key.skip(start);
    let is_indirect =
        value.name(0) == Some("env") && value.token(1) == Some(Token::Open(Bracket::Round));
    let opens_block = value.token(0) == Some(Token::Open(Bracket::Curly));
    let is_remark = !in_device && value.token(0) == Some(Token::Comment);
    if is_indirect || opens_block || is_remark || !(is_quoted || is_assigned || in_device) {
        return None;
    }
    let count = value.lexemes.iter().take_while(|(token, _)| !token.ends_statement()).count();
    (count > 0).then_some((start, count))
}
