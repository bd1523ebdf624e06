//! Whether a blank parts two tokens on a line.

use crate::syntax::token::{Bracket, Lexeme, Token};

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// A statement.
    Terms,
    /// A top-level `return(...)`, whose text is the label of what it prints.
    Print,
    Directive,
    /// Anything else, where tokens that touch may make one word, such as a host's name.
    Declaration,
}

pub fn wants_blank(
    (left, before): Lexeme,
    (right, after): Lexeme,
    setting: Setting,
    within: Option<Bracket>,
) -> bool {
    use Token::*;
    let were_apart = before.end < after.start;
    let is_part = |token| matches!(token, Name | Hyphen | Integer | Float | Dot);
    match (left, right) {
        (Open(Bracket::Round), _) | (_, Close(Bracket::Round)) => false,
        _ if setting == Setting::Print && within.is_some() => were_apart,
        (Open(_), _) | (_, Close(_) | Comma | Colon) | (Path | Dot, _) | (_, Path | Dot) => false,
        (Colon, _) => within != Some(Bracket::Square),
        (Name, Question) => false,
        (Equals, _) | (_, Equals) => setting != Setting::Directive && within.is_none(),
        (Name | Decorator, Open(Bracket::Round)) => false,
        // An index touches its name, and a literal does not.
        (Name | Close(Bracket::Square), Open(Bracket::Square)) => were_apart,
        _ if setting == Setting::Declaration && is_part(left) && is_part(right) => were_apart,
        _ => true,
    }
}

/// Whether the tokens could be read as others if nothing parted the first two.
pub fn would_fuse(left: Token, right: Token, later: Option<Token>) -> bool {
    use Token::*;
    matches!(
        (left, right, later),
        (Colon, Colon | Path, _)
            | (Equals | Comparison, Equals | Comparison | Arrow, _)
            | (Integer, Dot, Some(Integer | Float))
    )
}
