//! Reads a literal's elements straight from its tokens, since a tree of them would be many times
//! the size of the tensor.

use mnc_graph::Tensor;

use super::token::{Lexeme, Token};
use super::{Span, number};
use crate::diagnostic::{Counted, Problem};
use crate::source::bytes;

/// `lexemes` is one number, or one list that the grammar accepts. Of several mistakes, it gives the
/// one that starts first.
pub fn read(lexemes: &[Lexeme], text: &str) -> Result<Tensor, (Span, Problem)> {
    let rank = lexemes.iter().take_while(|(token, _)| matches!(token, Token::Open(_))).count();
    // The first list to end at each depth sets the length of the others.
    let mut lengths: Vec<Option<usize>> = vec![None; rank];
    // Where each open list starts, and its length so far.
    let mut open: Vec<(u32, usize)> = Vec::new();
    let mut data = Vec::new();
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
            _ => {
                data.push(number::wrapped(&text[bytes(span)]));
                None
            }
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
        if token == Token::Float {
            mistake = Some((span, Problem::FloatValue));
        } else if found != expected {
            let (expected, found) = (describe(expected), describe(found));
            mistake = Some((span, Problem::RaggedLiteral { expected, found }));
        }
    }
    let shape = lengths.into_iter().flatten().map(|length| length as i64).collect();
    match mistake {
        Some(mistake) => Err(mistake),
        None => Ok(Tensor::new(shape, data).expect("no source can hold too many elements")),
    }
}

fn describe(length: Option<usize>) -> String {
    match length {
        Some(length) => format!("a list of {}", Counted(length, "element")),
        None => "a number".to_owned(),
    }
}
