//! Lays a file out in the one style of `mnc fmt`. It moves tokens and never rewrites one, apart from
//! the separators of statements.

mod page;
mod spacing;

use self::page::{INDENT, Page};
use self::spacing::{Setting, wants_blank, would_fuse};
use super::token::{Bracket, Lexeme, Token};
use super::{Body, Item, ItemKind, Statement, lexer, parse};
use crate::diagnostic::Report;
use crate::source::{Sources, bytes};

/// Further right than this, a continued list is indented and not aligned with its bracket.
const MOST_ALIGNED: usize = 60;
/// Longer numbers than int32 has are not padded into columns.
const WIDEST_COLUMN: usize = 12;

/// Fails with the rendered diagnostics if the text does not parse.
pub fn format(name: &str, text: &str, colour: bool) -> Result<String, String> {
    let formatted = lay_out(parsed(name, text, colour)?);
    // Blanks and semicolons could take a text past a limit.
    parsed(&format!("{name} (once formatted)"), &formatted, colour).map(|_| formatted)
}

fn parsed(name: &str, text: &str, colour: bool) -> Result<(Sources, Vec<Item>), String> {
    let (mut source, mut report) = (Sources::default(), Report::default());
    match parse(name, text, &mut source, &mut 0, &mut report) {
        Some(items) if report.errors() == 0 => Ok((source, items)),
        _ => Err(report.render(&source, colour)),
    }
}

fn lay_out((source, items): (Sources, Vec<Item>)) -> String {
    let text = &source.text;
    let lexemes = lexer::lex(text, &mut 0).0;
    let mut layout = Layout {
        text,
        rest: &lexemes,
        last: None,
        column_width: 0,
        is_in_group: false,
        page: Page::default(),
    };
    let mut previous = None;
    for item in &items {
        layout.item(item, previous);
        previous = Some(item);
    }
    layout.peek();
    layout.page.finish()
}

struct Layout<'s> {
    text: &'s str,
    rest: &'s [Lexeme],
    /// The token that was written last.
    last: Option<Lexeme>,
    /// What the numbers of the matrix that is being written are padded to.
    column_width: usize,
    /// Within brackets a semicolon ends no statement. Only a malformed index has one there.
    is_in_group: bool,
    page: Page<'s>,
}

/// A bracket that is open.
struct Group {
    bracket: Bracket,
    /// The indentation of the lines within it, and of a line that starts with its end.
    inner: usize,
    outer: usize,
}

impl<'s> Layout<'s> {
    /// The next token that is written as it is. Comments and line ends before it go to the page.
    fn peek(&mut self) -> Option<Lexeme> {
        loop {
            let (&(token, span), rest) = self.rest.split_first()?;
            match token {
                Token::Newline => self.page.saw_line_end(),
                Token::Comment => self.page.comment(self.text[bytes(span)].trim_end_matches('\r')),
                Token::Semicolon if !self.is_in_group => {}
                _ => return Some((token, span)),
            }
            self.rest = rest;
        }
    }

    fn next_is(&mut self, word: &str) -> bool {
        self.peek().is_some_and(|(_, span)| &self.text[bytes(span)] == word)
    }

    /// The token after the last one, even if it ends the line.
    fn adjacent(&self) -> Option<Token> {
        self.rest.first().map(|&(token, _)| token)
    }

    /// Writes one token. If it has to start a line, that is indented by `indent`.
    fn token(&mut self, setting: Setting, within: Option<Bracket>, indent: usize) {
        let Some(next) = self.peek() else { return };
        let later = self.rest.get(1).map(|&(token, _)| token);
        let is_apart = |last: Lexeme| {
            wants_blank(last, next, setting, within) || would_fuse(last.0, next.0, later)
        };
        let width =
            if matches!(next.0, Token::Integer | Token::Float) { self.column_width } else { 0 };
        let padded = format!("{:>width$}", &self.text[bytes(next.1)]);
        self.page.write(&padded, self.last.is_some_and(is_apart), indent);
        (self.last, self.rest) = (Some(next), &self.rest[1..]);
    }

    /// Writes one token, or a whole bracket with the line ends that it has.
    fn group(&mut self, setting: Setting, indent: usize) {
        let mut open: Vec<Group> = Vec::new();
        while let Some((token, _)) = self.peek() {
            let indent = open.last().map_or(indent, |group| group.inner);
            match open.last() {
                Some(group) if self.page.has_line_end() && matches!(token, Token::Close(_)) => {
                    self.page.closing_line(group.outer, group.inner)
                }
                Some(_) if self.page.has_line_end() && token != Token::Comma => {
                    self.page.line(indent)
                }
                _ => {}
            }
            if token == Token::Open(Bracket::Square)
                && open.iter().all(|it| it.bracket != Bracket::Square)
            {
                self.column_width = if setting == Setting::Print { 0 } else { self.matrix_width() };
            }
            self.token(setting, open.last().map(|group| group.bracket), indent);
            match token {
                Token::Open(bracket) => {
                    let (outer, column) = (self.page.indent(), self.page.column());
                    let ends_line =
                        matches!(self.adjacent(), Some(Token::Newline | Token::Comment));
                    let hangs = ends_line || column > MOST_ALIGNED;
                    open.push(Group {
                        bracket,
                        inner: if hangs { outer + INDENT } else { column },
                        outer,
                    });
                    self.page.opens_block();
                }
                Token::Close(_) => drop(open.pop()),
                _ => {}
            }
            if open.last().is_none_or(|group| group.bracket != Bracket::Square) {
                self.column_width = 0;
            }
            self.is_in_group = !open.is_empty();
            if open.is_empty() {
                return;
            }
        }
    }

    /// The widest number of the literal that starts here, if its rows start lines and are not
    /// broken themselves, or else 0.
    fn matrix_width(&self) -> usize {
        let (mut depth, mut widest, mut has_rows, mut is_line_start) = (0, 0, false, false);
        for &(token, span) in self.rest {
            match token {
                Token::Integer | Token::Float if is_line_start => return 0,
                Token::Integer | Token::Float => widest = widest.max(bytes(span).len()),
                Token::Open(_) => (depth, has_rows) = (depth + 1, has_rows || is_line_start),
                Token::Close(_) if depth == 1 => break,
                Token::Close(_) => depth -= 1,
                _ => {}
            }
            is_line_start = matches!(token, Token::Newline | Token::Comment);
        }
        if has_rows && widest <= WIDEST_COLUMN { widest } else { 0 }
    }

    fn item(&mut self, item: &Item, previous: Option<&Item>) {
        let is_block =
            |item: &Item| matches!(item.value, ItemKind::Definition(_) | ItemKind::Device(_));
        let is_directive = |item: &Item| matches!(item.value, ItemKind::Directive(_));
        self.peek();
        if previous.is_some_and(|previous| is_block(previous) || is_block(item)) {
            self.page.separate();
        }
        // A header may stand on one line or on three.
        if self.page.has_line_end() || !is_directive(item) || !previous.is_some_and(is_directive) {
            self.page.line(0);
        }
        let setting = match &item.value {
            ItemKind::Definition(definition) => {
                return self.definition(matches!(definition.body, Body::Flow(_)), item.span.end);
            }
            ItemKind::Device(_) => return self.device(),
            ItemKind::Directive(_) => Setting::Directive,
            ItemKind::Statement(Statement::Print(..)) => Setting::Print,
            ItemKind::Statement(_) => Setting::Terms,
            _ => Setting::Declaration,
        };
        while self.rest.first().is_some_and(|(_, span)| span.start < item.span.end) {
            self.group(setting, INDENT);
        }
        if !matches!(item.value, ItemKind::Statement(_)) {
            self.end_with_semicolon();
        }
    }

    fn end_with_semicolon(&mut self) {
        self.page.append(";");
        self.last = self.last.map(|(_, span)| (Token::Semicolon, span));
    }

    fn decorator(&mut self, indent: usize) {
        self.token(Setting::Declaration, None, indent);
        if matches!(self.adjacent(), Some(Token::Open(Bracket::Round | Bracket::Curly))) {
            self.group(Setting::Declaration, indent);
        }
    }

    fn definition(&mut self, is_flow: bool, end: u32) {
        let is_next = |layout: &mut Self, wanted| layout.peek().is_some_and(|it| it.0 == wanted);
        while is_next(self, Token::Decorator) {
            self.decorator(0);
            self.page.line(0);
        }
        while let Some((token, _)) = self.peek().filter(|it| it.0 != Token::Open(Bracket::Curly)) {
            match token {
                Token::Decorator => self.decorator(0),
                _ => self.group(Setting::Declaration, 0),
            }
        }
        // On the line of a bare decorator, a brace would open its arguments.
        if self.last.is_some_and(|(token, _)| token == Token::Decorator) {
            self.page.line(0);
        }
        if is_flow {
            self.body()
        } else {
            self.group(Setting::Declaration, 0)
        }
        let has_returns =
            self.rest.iter().find(|it| !matches!(it.0, Token::Newline | Token::Comment));
        if has_returns.is_some_and(|(_, span)| span.start < end) {
            self.token(Setting::Declaration, None, 0);
            while self.rest.first().is_some_and(|(_, span)| span.start < end) {
                self.peek();
                if self.page.has_line_end() {
                    self.page.line(INDENT);
                }
                self.token(Setting::Declaration, None, INDENT);
            }
            self.end_with_semicolon();
        } else if self.next_is("return")
            && self.rest.get(1).is_none_or(|it| it.0 != Token::Open(Bracket::Round))
        {
            // A statement that starts with this name would be read as the flow's clause.
            self.end_with_semicolon();
        }
    }

    /// Writes a block's braces, and between them each line that `line` writes.
    fn block(&mut self, mut line: impl FnMut(&mut Self)) {
        self.token(Setting::Declaration, None, 0);
        self.page.opens_block();
        let mut is_empty = true;
        while self.peek().is_some_and(|(token, _)| token != Token::Close(Bracket::Curly)) {
            line(self);
            is_empty = false;
        }
        if !is_empty || self.page.has_comments() {
            self.page.closing_line(0, INDENT);
        }
        self.token(Setting::Declaration, None, 0);
    }

    fn rest_of_line(&mut self, setting: Setting, indent: usize, ends: impl Fn(Token) -> bool) {
        let goes_on =
            |token: Token| !token.ends_statement() && token != Token::Comment && !ends(token);
        while self.adjacent().is_some_and(goes_on) {
            self.group(setting, indent);
        }
    }

    fn body(&mut self) {
        let (mut is_clocked, mut is_repeated) = (false, false);
        self.block(|layout| {
            let indent = INDENT * (1 + usize::from(is_clocked) + usize::from(is_repeated));
            let is_clock = layout.next_is("@clock");
            if is_clock || layout.next_is("repeat") {
                layout.page.line(if is_clock { INDENT } else { indent });
                layout.rest_of_line(Setting::Declaration, indent, |token| token == Token::Colon);
                layout.token(Setting::Declaration, None, indent);
                layout.page.opens_block();
                (is_clocked, is_repeated) = (is_clocked || is_clock, !is_clock);
            } else if is_repeated
                && layout.next_is("end")
                && layout.rest.get(1).is_none_or(|it| it.0 != Token::Equals)
            {
                layout.page.closing_line(indent - INDENT, indent);
                layout.token(Setting::Terms, None, indent);
                is_repeated = false;
            } else if layout.adjacent() == Some(Token::Decorator) {
                layout.page.line(indent);
                layout.decorator(indent);
            } else {
                layout.page.line(indent);
                layout.rest_of_line(Setting::Terms, indent + INDENT, |_| false);
            }
        });
    }

    fn device(&mut self) {
        while self.peek().is_some_and(|(token, _)| token != Token::Open(Bracket::Curly)) {
            self.token(Setting::Declaration, None, 0);
        }
        self.block(|layout| {
            layout.page.line(INDENT);
            layout.rest_of_line(Setting::Declaration, 2 * INDENT, |token| token == Token::Comma);
            layout.end_with_semicolon();
            if layout.adjacent() == Some(Token::Comma) {
                layout.rest = &layout.rest[1..];
            }
        });
    }
}

#[test]
fn what_keeps_tokens_or_items_apart_stays() {
    for text in [
        "x[= >] y =\n",
        "x[calc: :y] y =\n",
        "x[1 ;] y =\n",
        "port::1 .5 y =\n",
        "calc::lambda_flow f() {};\n\nreturn x =\n",
    ] {
        assert_eq!(format("p.mnd", text, false).as_deref(), Ok(text));
    }
}
