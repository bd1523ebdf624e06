//! Pairs brackets and drops the newlines inside them.
//!
//! A bracket that is never closed is reported where it opens and is then replaced, so the parser
//! meets only balanced ones and can always skip a whole group.

use super::Span;
use super::token::{Ahead, Bracket, Lexeme, Token};
use crate::diagnostic::{Problem, Report};
use crate::limits::MAX_NESTING;

struct Opening {
    bracket: Bracket,
    position: usize,
    /// Whether it is a flow's body or a device's, where newlines still end statements.
    is_block: bool,
    /// How many newlines were undecided when it opened.
    newlines: usize,
}

struct Pairing<'a> {
    lexemes: &'a mut [Lexeme],
    report: &'a mut Report,
    open: Vec<Opening>,
    /// The positions of newlines inside brackets that are still open.
    undecided: Vec<usize>,
    /// An unclosed string swallows the rest of its line, closing brackets included.
    last_unclosed_string: usize,
}

/// Fails with the bracket that passes the nesting limit.
pub fn pair(lexemes: &mut Vec<Lexeme>, text: &str, report: &mut Report) -> Result<(), Span> {
    let mut pairing = Pairing {
        lexemes,
        report,
        open: Vec::new(),
        undecided: Vec::new(),
        last_unclosed_string: 0,
    };
    for position in 0..pairing.lexemes.len() {
        pairing.visit(position, text)?;
    }
    pairing.abandon(0, pairing.lexemes.len());
    lexemes.retain(|&(token, _)| token != Token::Comment);
    Ok(())
}

impl Pairing<'_> {
    fn visit(&mut self, position: usize, text: &str) -> Result<(), Span> {
        let ahead = Ahead { lexemes: &self.lexemes[position..], text };
        let blocks = usize::from(self.open.first().is_some_and(|opening| opening.is_block));
        let (token, span) = self.lexemes[position];
        match token {
            Token::Open(_) if self.open.len() == MAX_NESTING => return Err(span),
            Token::Open(bracket) => {
                let is_block =
                    bracket == Bracket::Curly && self.open.is_empty() && !is_object(ahead);
                self.open.push(Opening {
                    bracket,
                    position,
                    is_block,
                    newlines: self.undecided.len(),
                });
            }
            // This brace ends a flow, so it is not that of an object which is still being typed.
            Token::Close(Bracket::Curly) if blocks == 1 && ahead.name(1) == Some("return") => {
                self.abandon(blocks, position);
                self.close(Bracket::Curly, position);
            }
            Token::Close(bracket) => self.close(bracket, position),
            Token::Newline if self.open.len() > blocks => self.undecided.push(position),
            Token::UnclosedString => self.last_unclosed_string = position,
            // No bracket holds the end of a statement or the start of an item.
            Token::Equals if ahead.token(1).is_none_or(Token::ends_statement) => {
                self.abandon(blocks, position);
            }
            Token::Name if ahead.namespace() == Some("calc") => self.abandon(0, position),
            Token::Name if ahead.starts_item() && self.starts_line(position) => {
                self.abandon(blocks, position);
            }
            _ => {}
        }
        Ok(())
    }

    fn starts_line(&self, position: usize) -> bool {
        self.lexemes[..position].last().is_none_or(|(token, _)| token.ends_line())
    }

    /// A closer that matches nothing stays as it is, for the parser to report.
    fn close(&mut self, bracket: Bracket, position: usize) {
        let Some(depth) = self.open.iter().rposition(|opening| opening.bracket == bracket) else {
            return;
        };
        self.abandon(depth + 1, position);
        self.join_lines(self.open[depth].newlines);
        self.open.pop();
    }

    /// Gives up on every bracket but the outer `depth`, on reaching `position`.
    fn abandon(&mut self, depth: usize, position: usize) {
        let Some(outermost) = self.open.get(depth) else { return };
        if self.last_unclosed_string <= outermost.position {
            let (token, span) = self.lexemes[outermost.position];
            self.report.add(span, Problem::UnclosedBracket { bracket: token.to_string() });
        }
        let newlines = outermost.newlines;
        self.undecided.pop_if(|newline| *newline + 1 == position);
        self.join_lines(newlines);
        for opening in self.open.drain(depth..) {
            self.lexemes[opening.position].0 = Token::Refused;
        }
    }

    fn join_lines(&mut self, first: usize) {
        for position in self.undecided.drain(first..) {
            self.lexemes[position].0 = Token::Comment;
        }
    }
}

fn is_object(brace: Ahead) -> bool {
    let past_newline = |ahead: Ahead<'_>, distance: usize| {
        distance + usize::from(ahead.token(distance) == Some(Token::Newline))
    };
    let key = past_newline(brace, 1);
    brace.token(key) == Some(Token::Close(Bracket::Curly))
        || brace.name(key).is_some_and(|name| name != "repeat")
            && brace.token(past_newline(brace, key + 1)) == Some(Token::Colon)
}
