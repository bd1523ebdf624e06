//! What an editor asks of a script: where its names lead, what they mean, and what may be written
//! next. All of it answers for text with errors too. Knows no protocol.

mod completion;
mod declarations;
mod description;
mod occurrences;

use std::ops::Range;
use std::path::Path;

use mnc_graph::Program;

pub use completion::{Completion, CompletionKind};
pub use occurrences::{Occurrence, Symbol};

use crate::diagnostic::Diagnostic;
use crate::script::Script;
use crate::source::{Span, bytes};
use crate::syntax::ItemKind;
use crate::syntax::lexer::lex;
use crate::syntax::token::Token;

/// Bytes of one of a script's files, counted from after any byte order mark.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    /// A position among [`Script::files`].
    pub file: usize,
    pub bytes: Range<usize>,
}

pub struct SourceFile<'s> {
    pub name: &'s str,
    /// `None` for a library that mnc carries.
    pub path: Option<&'s Path>,
    pub text: &'s str,
}

/// Whether the text is best checked as a library: it has no header, and no input or output.
pub fn is_library(text: &str) -> bool {
    let lexemes = lex(text, &mut 0).0;
    !lexemes.windows(2).any(|pair| {
        pair[1].0 == Token::Path && matches!(&text[bytes(pair[0].1)], "mnd" | "in" | "out")
    })
}

pub fn is_name(text: &str) -> bool {
    matches!(lex(text, &mut 0).0[..], [(Token::Name, span)] if bytes(span) == (0..text.len()))
}

impl Script {
    /// Empty if a limit has stopped the parse.
    pub fn files(&self) -> impl Iterator<Item = SourceFile<'_>> {
        self.units.iter().enumerate().map(|(file, unit)| SourceFile {
            name: self.source.name(file),
            path: unit.path.as_deref(),
            text: &self.source.text[bytes(self.source.span_of(file))],
        })
    }

    /// Where the diagnostic is, then each call that leads there, the innermost first, then the
    /// `use` lines that lead to its file.
    pub fn route_to(&self, diagnostic: &Diagnostic) -> Vec<Location> {
        let mut route = vec![diagnostic.span()];
        route.extend(diagnostic.trail.calls());
        let mut file = self.source.file(route[route.len() - 1]);
        // A file is loaded after the first one that uses it, so this ends even in a cycle.
        while let Some((user, span)) = (self.units.iter().take(file).enumerate())
            .find_map(|(user, unit)| Some((user, unit.uses.iter().find(|it| it.0 == file)?.1)))
        {
            route.push(span);
            file = user;
        }
        route.into_iter().map(|span| self.locate(span)).collect()
    }

    /// Whether both programs have the same number of inputs and the same graphs, names aside.
    pub fn computes_as(&self, other: &Script) -> bool {
        let [own, other] = [self, other].map(|script| {
            let Program { plan, flows } = script.compile(None).ok()?;
            let nodes = flows.into_iter().flat_map(|flow| flow.nodes);
            Some((plan.inputs.len(), Vec::from_iter(nodes.map(|node| node.kind))))
        });
        own == other
    }

    fn locate(&self, span: Span) -> Location {
        let file = self.source.file(span);
        let start = self.source.span_of(file).start;
        Location { file, bytes: bytes((span.start - start..span.end - start).into()) }
    }

    /// The item that covers a place in the text of all the files.
    fn item_at(&self, file: usize, at: u32) -> Option<&ItemKind> {
        let items = &self.units.get(file)?.items;
        let item = items[..items.partition_point(|item| item.span.start <= at)].last()?;
        (at <= item.span.end || matches!(item.value, ItemKind::Broken(_))).then_some(&item.value)
    }
}
