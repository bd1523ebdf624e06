//! The source text, and the only way that a piece of it reaches a message.

use std::ops::Range;
use std::sync::Arc;

use mnc_graph::Place;

/// A range of bytes in the source.
pub type Span = chumsky::span::SimpleSpan<u32>;

/// A longer line is cut to a window of about this many bytes.
const WINDOW: usize = 120;
/// The most bytes that a message quotes.
const QUOTATION: usize = 40;
const ELLIPSIS: &str = "...";
/// Its length is fixed, so that it does not give away the secret's.
const MASK: &str = "***";

pub struct SourceFile {
    pub name: Arc<str>,
    pub text: String,
    line_starts: Vec<u32>,
    /// The bytes that do not start a character. With them a column costs no scan of its line.
    continuations: Vec<u32>,
    /// Sorted and disjoint.
    secrets: Vec<Span>,
}

/// The part of one line around a span, safe to print.
pub struct Window {
    pub text: String,
    /// In characters. Never empty, and always within `text`.
    pub marked: Range<usize>,
}

impl SourceFile {
    pub fn new(name: &str, text: &str, secrets: Vec<Span>) -> Self {
        let offsets = |wanted: fn(u8) -> bool| {
            (0..).zip(text.bytes()).filter(move |&(_, byte)| wanted(byte)).map(|(at, _)| at)
        };
        let later_starts = offsets(|byte| byte == b'\n').map(|at: u32| at + 1);
        SourceFile {
            name: name.chars().map(printable).collect::<String>().into(),
            text: text.to_owned(),
            line_starts: std::iter::once(0).chain(later_starts).collect(),
            continuations: offsets(|byte| byte & 0xC0 == 0x80).collect(),
            secrets,
        }
    }

    /// The line and the column where the span starts, counted from 1.
    pub fn position(&self, span: Span) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let characters = |end: u32| end - self.continuations.partition_point(|&at| at < end) as u32;
        (line as u32, characters(span.start) - characters(self.line_starts[line - 1]) + 1)
    }

    /// The start of the span's text, for use within a sentence.
    pub fn quote(&self, span: Span) -> String {
        let Range { start, end } = bytes(span);
        let cut =
            self.text.floor_char_boundary(end.min(self.line(span).end).min(start + QUOTATION));
        let ellipsis = if cut < end { ELLIPSIS } else { "" };
        self.visible(start..cut).trim_end().to_owned() + ellipsis
    }

    pub fn window(&self, span: Span) -> Window {
        let line = self.line(span);
        let mut marked = bytes(span);
        if let Some(secret) = self.secrets_within(marked.start..marked.start + 1).next() {
            marked = secret;
        }
        let is_short = line.len() <= WINDOW;
        let start = if is_short { 0 } else { marked.start.saturating_sub(WINDOW / 2) };
        let start = self.text.floor_char_boundary(start.max(line.start));
        let end = self.text.floor_char_boundary(line.end.min(start + WINDOW));
        let marked_end = marked.end.min(end);

        let mut text = String::from(if start > line.start { ELLIPSIS } else { "" });
        text += &self.visible(start..marked.start);
        let first = text.chars().count();
        text += &self.visible(marked.start..marked_end);
        let last = text.chars().count().max(first + 1);
        text += &self.visible(marked_end..end);
        text += if end < line.end { ELLIPSIS } else { " " };
        Window { text, marked: first..last }
    }

    pub fn place(&self, span: Span) -> Place {
        let (line, column) = self.position(span);
        let Window { text, marked } = self.window(span);
        let margin = " ".repeat(line.to_string().len() + 1);
        let excerpt = format!(
            "{margin}--> {}:{line}:{column}\n{margin} |\n {line} | {}\n{margin} | {}{}",
            self.name,
            text.trim_end(),
            " ".repeat(marked.start),
            "^".repeat(marked.len()),
        );
        Place { file: self.name.clone(), line, column, excerpt: excerpt.into() }
    }

    /// The bytes of the line where the span starts, without the line end.
    fn line(&self, span: Span) -> Range<usize> {
        let next = self.line_starts.partition_point(|&start| start <= span.start);
        let end = self.line_starts.get(next).map_or(self.text.len(), |&start| start as usize - 1);
        self.line_starts[next - 1] as usize..end
    }

    fn secrets_within(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.secrets.partition_point(|secret| secret.end as usize <= range.start);
        let overlaps = move |secret: &Range<usize>| !range.is_empty() && secret.start < range.end;
        self.secrets[first..].iter().map(|&secret| bytes(secret)).take_while(overlaps)
    }

    fn visible(&self, range: Range<usize>) -> String {
        let mut shown = String::new();
        let mut at = range.start;
        for secret in self.secrets_within(range.clone()) {
            shown.extend(self.text[at..secret.start.max(at)].chars().map(printable));
            shown += MASK;
            at = secret.end.min(range.end);
        }
        shown.extend(self.text[at..range.end].chars().map(printable));
        shown
    }
}

pub fn bytes(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

/// Replaces each character that could steer a terminal or reorder the line.
pub fn printable(character: char) -> char {
    match character {
        '\t' | '\r' => ' ',
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ if character.is_control() || character == '\u{feff}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
