//! Counts tokens against their limit while they are read.
//!
//! A token costs a few hundred bytes by the time it is checked, and an element of a tensor costs
//! four. So a tensor literal counts as one token, for as long as it is well formed.

use super::token::{Bracket, Token};
use crate::limits::{MAX_NESTING, MAX_TOKENS};

pub struct Meter {
    pub tokens: usize,
    previous: Token,
    /// The open brackets of the literal that is being read.
    depth: usize,
}

impl Meter {
    pub fn new(tokens: usize) -> Self {
        Meter { tokens, previous: Token::Newline, depth: 0 }
    }

    pub fn is_past_limit(&self) -> bool {
        self.tokens > MAX_TOKENS
    }

    pub fn count(&mut self, token: Token) {
        if matches!(token, Token::Newline | Token::Comment) {
            self.tokens += usize::from(self.depth == 0);
            return;
        }
        let previous = std::mem::replace(&mut self.previous, token);
        let awaits_element = matches!(previous, Token::Open(_) | Token::Comma);
        let is_within_literal = self.depth > 0;
        self.depth = match token {
            Token::Integer | Token::Float if awaits_element => self.depth,
            Token::Comma if !awaits_element => self.depth,
            Token::Close(Bracket::Square) => self.depth.saturating_sub(1),
            Token::Open(Bracket::Square) if is_within_literal && awaits_element => self.depth + 1,
            Token::Open(Bracket::Square) => {
                self.tokens += 1;
                // A list after a key may be a sweep, which keeps the text of each number.
                self.depth = usize::from(previous != Token::Colon);
                return;
            }
            _ => {
                (self.tokens, self.depth) = (self.tokens + 1, 0);
                return;
            }
        };
        self.tokens += usize::from(!is_within_literal || self.depth > MAX_NESTING);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::lexer::lex;

    #[test]
    fn only_a_well_formed_literal_is_one_token() {
        for (text, tokens) in [
            ("[[1, 2.5], # row\n [3, 4,], []]", 1),
            ("[1] [2] add\n", 4),
            ("[1 2, 3]", 5),
            ("[1,, 2]", 4),
            ("(1, 2)", 5),
            ("k:\n[1, 2]", 8),
            (&"[".repeat(MAX_NESTING + 5), 6),
        ] {
            let mut meter = Meter::new(0);
            lex(text, &mut 0).0.into_iter().for_each(|(token, _)| meter.count(token));
            assert_eq!(meter.tokens, tokens, "{text}");
        }
    }
}
