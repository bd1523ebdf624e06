//! Reads a literal's elements straight from its tokens, since a tree of them would be many times
//! the size of the tensor.

use std::sync::Arc;

use mnc_graph::Tensor;

use super::token::{Lexeme, Token};
use super::{Literal, Reals, Span, number};
use crate::diagnostic::{Counted, Problem};
use crate::source::bytes;

/// `lexemes` is one number, or one list that the grammar accepts. Of several mistakes, it gives the
/// one that starts first.
pub fn read(lexemes: &[Lexeme], text: &str) -> Result<Literal, (Span, Problem)> {
    let rank = lexemes.iter().take_while(|(token, _)| matches!(token, Token::Open(_))).count();
    // The first list to end at each depth sets the length of the others.
    let mut lengths: Vec<Option<usize>> = vec![None; rank];
    // Where each open list starts, and its length so far.
    let mut open: Vec<(u32, usize)> = Vec::new();
    let mut mistake: Option<(Span, Problem)> = None;
    for &(token, mut span) in lexemes {
        let found = match token {
            Token::Comma => continue,
            Token::Open(_) => {
                open.push((span.start, 0));
                continue;
            }
            Token::Close(_) => open.pop().map(|(start, length)| {
                span.start = start;
                length
            }),
            _ => None,
        };
        if let Some((_, length)) = open.last_mut() {
            *length += 1;
        }
        let expected = lengths.get_mut(open.len()).and_then(|length| {
            *length = length.or(found);
            *length
        });
        if mistake.as_ref().is_some_and(|(first, _)| first.start < span.start) {
            continue;
        }
        if found != expected {
            let (expected, found) = (describe(expected), describe(found));
            mistake = Some((span, Problem::RaggedLiteral { expected, found }));
        }
    }
    let shape = lengths.into_iter().flatten().map(|length| length as i64).collect();
    if let Some(mistake) = mistake {
        return Err(mistake);
    }
    let numbers =
        lexemes.iter().filter(|(token, _)| matches!(token, Token::Integer | Token::Float));
    let numbers = numbers.map(|&(_, span)| span);
    if lexemes.iter().any(|&(token, _)| token == Token::Float) {
        return Ok(Literal::Real(Arc::new(Reals { shape, numbers: numbers.collect() })));
    }
    let data = numbers.map(|span| number::wrapped(&text[bytes(span)])).collect();
    let tensor = Tensor::new(shape, data).expect("no source can hold too many elements");
    Ok(Literal::Whole(Arc::new(tensor)))
}

fn describe(length: Option<usize>) -> String {
    match length {
        Some(length) => format!("a list of {}", Counted(length, "element")),
        None => "a number".to_owned(),
    }
}
