//! Where parsing resumes after a mistake.

use chumsky::prelude::*;

use super::atom::ahead;
use super::{Extra, Rule, Tokens};
use crate::limits::MAX_DIAGNOSTICS;
use crate::source::bytes;
use crate::syntax::Broken;
use crate::syntax::token::{Ahead, Bracket, Token};

/// Skips to the end of the statement.
pub fn skip_statement<'s>() -> Rule<'s, Broken> {
    skip(|ahead, gives_up| {
        outside_brackets(ahead, |at| match ahead.token(at) {
            Some(token) if token.ends_line() => !gives_up,
            token => token == Some(Token::Close(Bracket::Curly)),
        })
    })
}

/// Skips to the start of the next item.
pub fn skip_item<'s>() -> Rule<'s, Broken> {
    skip(|ahead, gives_up| if gives_up { ahead.lexemes.len() } else { item_length(ahead).max(1) })
}

/// Skips what the brackets ahead enclose, and the brackets.
pub fn skip_group<'s>() -> Rule<'s, ()> {
    custom(|input| {
        (0..outside_brackets(ahead(input), |at| at > 0)).for_each(|_| input.skip());
        Ok(())
    })
    .boxed()
}

/// `length` is told to give up on the rest of the block once no more errors would be shown.
fn skip<'s>(length: fn(Ahead, bool) -> usize) -> Rule<'s, Broken> {
    custom::<_, Tokens<'s>, _, Extra<'s>>(move |input| {
        input.state().recoveries += 1;
        let ahead = ahead(input);
        let length = length(ahead, input.state().recoveries > MAX_DIAGNOSTICS);
        (0..length).for_each(|_| input.skip());
        let mut names: Vec<&str> = (0..length).filter_map(|at| ahead.name(at)).collect();
        names.sort_unstable();
        names.dedup();
        let mut names: Vec<String> = names.into_iter().map(str::to_owned).collect();
        names.extend((0..length).filter_map(|at| qualified_name(ahead.skip(at))));
        Ok(Broken { names })
    })
    .boxed()
}

fn qualified_name(ahead: Ahead) -> Option<String> {
    let &(_, member) = ahead.lexemes.get(2)?;
    Some(format!("{}::{}", ahead.namespace()?, &ahead.text[bytes(member)]))
}

fn item_length(item: Ahead) -> usize {
    let mut awaits_head = item.token(0) == Some(Token::Decorator);
    // A definition may hold decorators of its own, up to its `return`.
    let mut holds_decorators = awaits_head || item.name(0) == Some("calc");
    let spans_lines = holds_decorators || item.namespace().is_some();
    outside_brackets(item, |at| {
        let here = item.skip(at);
        if here.name(0) == Some("return") {
            (awaits_head, holds_decorators) = (false, false);
        }
        match here.token(0) {
            _ if at == 0 => false,
            _ if here.starts_item() && item.token(at - 1) != Some(Token::Path) => {
                let is_next = spans_lines && !awaits_head;
                awaits_head = false;
                is_next
            }
            Some(Token::Decorator) => spans_lines && !holds_decorators,
            token => !spans_lines && token.is_some_and(Token::ends_line),
        }
    })
}

/// The distance to the first lexeme outside all brackets where `stops` holds, or to the end.
fn outside_brackets(ahead: Ahead, mut stops: impl FnMut(usize) -> bool) -> usize {
    // A closer that pairs with nothing must not close the group around it.
    let mut open = Vec::new();
    for (at, &(token, _)) in ahead.lexemes.iter().enumerate() {
        match token {
            _ if open.is_empty() && stops(at) => return at,
            Token::Open(bracket) => open.push(bracket),
            Token::Close(bracket) => drop(open.pop_if(|innermost| *innermost == bracket)),
            _ => {}
        }
    }
    ahead.lexemes.len()
}
