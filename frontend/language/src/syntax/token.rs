//! The tokens, and a view of those ahead.

use std::fmt;

use crate::source::{Span, bytes};

/// A token holds no text, so that a literal of millions of numbers stays small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Name,
    Decorator,
    Integer,
    Float,
    String,
    Comparison,
    Open(Bracket),
    Close(Bracket),
    /// `::`.
    Path,
    Arrow,
    Colon,
    Comma,
    Semicolon,
    Dot,
    Question,
    Equals,
    /// Legal only inside a device alias.
    Hyphen,
    Newline,
    Comment,
    UnclosedString,
    Stray,
    /// Stands in for any token that has drawn an error, so that it draws no other.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Curly,
}

/// The words before the `::` that starts an item.
pub const ITEM_HEADS: [&str; 10] =
    ["mnd", "calc", "in", "const", "out", "frame", "device", "status", "profile", "tensor"];

pub type Lexeme = (Token, Span);

impl Token {
    pub fn ends_line(self) -> bool {
        matches!(self, Token::Newline | Token::Semicolon)
    }

    pub fn ends_statement(self) -> bool {
        self.ends_line() || self == Token::Close(Bracket::Curly)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Token::Name => "a name",
            Token::Decorator => "a decorator",
            Token::Integer => "an integer",
            Token::Float => "a float",
            Token::String | Token::UnclosedString => "a string",
            Token::Comparison => "a comparison",
            Token::Open(Bracket::Round) => "'('",
            Token::Open(Bracket::Square) => "'['",
            Token::Open(Bracket::Curly) => "'{'",
            Token::Close(Bracket::Round) => "')'",
            Token::Close(Bracket::Square) => "']'",
            Token::Close(Bracket::Curly) => "'}'",
            Token::Path => "'::'",
            Token::Arrow => "'=>'",
            Token::Colon => "':'",
            Token::Comma => "','",
            Token::Semicolon => "';'",
            Token::Dot => "'.'",
            Token::Question => "'?'",
            Token::Equals => "'='",
            Token::Hyphen => "'-'",
            Token::Newline => "the end of the line",
            Token::Comment => "a comment",
            Token::Stray | Token::Refused => "a stray character",
        })
    }
}

/// The lexemes from some point on, for the decisions that look ahead.
#[derive(Clone, Copy)]
pub struct Ahead<'s> {
    pub lexemes: &'s [Lexeme],
    pub text: &'s str,
}

impl<'s> Ahead<'s> {
    pub fn skip(self, count: usize) -> Self {
        Ahead { lexemes: self.lexemes.get(count..).unwrap_or_default(), ..self }
    }

    pub fn token(self, distance: usize) -> Option<Token> {
        self.lexemes.get(distance).map(|&(token, _)| token)
    }

    pub fn name(self, distance: usize) -> Option<&'s str> {
        let &(token, span) = self.lexemes.get(distance)?;
        (token == Token::Name).then(|| &self.text[bytes(span)])
    }

    /// The name before a `::`.
    pub fn namespace(self) -> Option<&'s str> {
        self.name(0).filter(|_| self.token(1) == Some(Token::Path))
    }

    pub fn starts_item(self) -> bool {
        self.namespace().is_some_and(|name| ITEM_HEADS.contains(&name))
    }
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
