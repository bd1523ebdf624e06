//! The text of a program's files, and the only way that a piece of it reaches a message.

use std::ops::Range;
use std::sync::Arc;

use mnc_graph::Place;

pub use crate::trail::Span;
use crate::trail::Trail;

/// A longer line is cut to a window of about this many bytes.
const WINDOW: usize = 120;
/// The most bytes that a message quotes.
const QUOTATION: usize = 40;
const ELLIPSIS: &str = "...";
/// Its length is fixed, so that it does not give away the secret's.
const MASK: &str = "***";

#[derive(Default)]
pub struct Sources {
    /// The files one after another, with a line end between two.
    pub text: String,
    /// The program's own comes first.
    files: Vec<File>,
    line_starts: Vec<u32>,
    /// The bytes that do not start a character. With them a column costs no scan of its line.
    continuations: Vec<u32>,
    /// Sorted and disjoint.
    secrets: Vec<Span>,
}

struct File {
    name: Arc<str>,
    start: u32,
    /// A position in `line_starts`.
    first_line: usize,
}

/// The part of one line around a span, safe to print.
pub struct Window {
    pub text: String,
    /// In characters. Never empty, and always within `text`.
    pub marked: Range<usize>,
}

impl Sources {
    /// Where the next file will start.
    pub fn next_start(&self) -> u32 {
        self.text.len() as u32 + u32::from(!self.files.is_empty())
    }

    /// The `secrets` are counted from the start of `text`.
    pub fn add(&mut self, name: &str, text: &str, secrets: Vec<Span>) {
        let start = self.next_start();
        if !self.files.is_empty() {
            self.text.push('\n');
        }
        let offsets = |wanted: fn(u8) -> bool| {
            (start..).zip(text.bytes()).filter(move |&(_, byte)| wanted(byte)).map(|(at, _)| at)
        };
        let name = name.chars().map(printable).collect::<String>().into();
        self.files.push(File { name, start, first_line: self.line_starts.len() });
        self.text += text;
        self.line_starts.push(start);
        self.line_starts.extend(offsets(|byte| byte == b'\n').map(|at| at + 1));
        self.continuations.extend(offsets(|byte| byte & 0xC0 == 0x80));
        self.secrets.extend(secrets.into_iter().map(|span| moved(span, start)));
    }

    /// The position of the span's file, in the order in which the files were added.
    pub fn file(&self, span: Span) -> usize {
        self.files.partition_point(|file| file.start <= span.start) - 1
    }

    /// Where a file lies in the text of them all.
    pub fn span_of(&self, file: usize) -> Span {
        let end = self.files.get(file + 1).map_or(self.text.len() as u32, |next| next.start - 1);
        (self.files[file].start..end).into()
    }

    pub fn name(&self, file: usize) -> &Arc<str> {
        &self.files[file].name
    }

    /// The line and the column where the span starts, counted from 1 within its file.
    pub fn position(&self, span: Span) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let characters = |end: u32| end - self.continuations.partition_point(|&at| at < end) as u32;
        let column = characters(span.start) - characters(self.line_starts[line - 1]) + 1;
        ((line - self.files[self.file(span)].first_line) as u32, column)
    }

    /// `FILE:LINE:COL`.
    pub fn location(&self, span: Span) -> String {
        let (line, column) = self.position(span);
        format!("{}:{line}:{column}", self.name(self.file(span)))
    }

    /// A sentence for each call, the innermost first.
    pub fn calls(&self, trail: &Trail) -> Vec<String> {
        let told = |span| format!("'{}' is called from {}", self.quote(span), self.location(span));
        let mut lines = Vec::from_iter(trail.calls().map(told));
        if trail.omitted() > 0 {
            lines.insert(lines.len() - 1, format!("... and {} more", trail.omitted()));
        }
        lines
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

    /// The excerpt ends with the calls that lead there.
    pub fn place(&self, span: Span, trail: &Trail) -> Place {
        let (line, column) = self.position(span);
        let Window { text, marked } = self.window(span);
        let margin = " ".repeat(line.to_string().len() + 1);
        let mut excerpt = format!(
            "{margin}--> {}\n{margin} |\n {line} | {}\n{margin} | {}{}",
            self.location(span),
            text.trim_end(),
            " ".repeat(marked.start),
            "^".repeat(marked.len()),
        );
        excerpt.extend(self.calls(trail).iter().map(|call| format!("\n{margin} = {call}")));
        let is_own = |span: &Span| !crate::library::is_standard_file(self.name(self.file(*span)));
        let own = [span].into_iter().chain(trail.calls()).find(is_own).unwrap_or(span);
        let own_line = format!("{}:{}", self.name(self.file(own)), self.position(own).0).into();
        let file = self.name(self.file(span)).clone();
        Place { file, line, column, own_line, excerpt: excerpt.into() }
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

pub fn moved(span: Span, distance: u32) -> Span {
    (span.start + distance..span.end + distance).into()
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
