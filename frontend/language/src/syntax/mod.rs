//! Turns text into a syntax tree, and always gives one: what does not parse becomes [`Broken`].
//! Knows no name's meaning.

mod brackets;
mod format;
pub(crate) mod lexer;
mod meter;
pub(crate) mod number;
mod parser;
mod secrets;
mod stray;
mod tensor;
pub(crate) mod token;
mod tree;

pub use format::format;
pub(crate) use lexer::on_one_line;
pub use tree::*;

use crate::diagnostic::{Problem, Report};
use crate::limits::MAX_SOURCE_BYTES;
use crate::source::{Sources, moved};

/// Adds the file to `source`. Gives no items only when a limit stops the parse. `tokens` counts
/// those of all the program's files.
pub(crate) fn parse(
    name: &str,
    text: &str,
    source: &mut Sources,
    tokens: &mut usize,
    report: &mut Report,
) -> Option<Vec<Item>> {
    let start = source.next_start();
    if start as usize + text.len() > MAX_SOURCE_BYTES {
        source.add(name, "", Vec::new());
        report.add((start..start).into(), Problem::SourceTooLarge);
        return None;
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (mut lexemes, excess) = lexer::lex(text, tokens);
    // The secrets in the text that was not read are unknown, so no message may show that text.
    let text = excess.map_or(text, |span| &text[..span.end as usize]);
    source.add(name, text, secrets::find(&lexemes, text));
    if let Some(span) = excess {
        report.add(moved(span, start), Problem::TooManyTokens);
        return None;
    }
    lexemes.iter_mut().for_each(|(_, span)| *span = moved(*span, start));
    lexer::drop_comments(&mut lexemes);
    if let Err(span) = brackets::pair(&mut lexemes, &source.text, report) {
        report.add(span, Problem::NestedTooDeeply);
        return None;
    }
    stray::refuse(&mut lexemes, source, report);
    Some(parser::parse(&lexemes, source, report))
}
