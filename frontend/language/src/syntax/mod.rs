//! Turns text into a syntax tree, and always gives one: what does not parse becomes [`Broken`].
//! Knows no name's meaning.

mod brackets;
mod lexer;
mod meter;
pub(crate) mod number;
mod parser;
mod secrets;
mod stray;
mod tensor;
mod token;
mod tree;

pub(crate) use lexer::on_one_line;
pub use tree::*;

use crate::diagnostic::{Problem, Report};
use crate::limits::MAX_SOURCE_BYTES;
use crate::source::SourceFile;

/// Gives no items only when a limit stops the parse.
pub(crate) fn parse(
    name: &str,
    text: &str,
    report: &mut Report,
) -> (SourceFile, Option<Vec<Item>>) {
    if text.len() > MAX_SOURCE_BYTES {
        report.add((0..0).into(), Problem::SourceTooLarge);
        return (SourceFile::new(name, "", Vec::new()), None);
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (mut lexemes, excess) = lexer::lex(text);
    // The secrets in the text that was not read are unknown, so no message may show that text.
    let text = excess.map_or(text, |span| &text[..span.end as usize]);
    let source = SourceFile::new(name, text, secrets::find(&lexemes, text));
    if let Some(span) = excess {
        report.add(span, Problem::TooManyTokens);
        return (source, None);
    }
    lexer::drop_comments(&mut lexemes);
    if let Err(span) = brackets::pair(&mut lexemes, text, report) {
        report.add(span, Problem::NestedTooDeeply);
        return (source, None);
    }
    stray::refuse(&mut lexemes, &source, report);
    let items = parser::parse(&lexemes, &source, report);
    (source, Some(items))
}
