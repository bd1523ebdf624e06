//! Draws diagnostics: one line that tools can parse, then the source with the place marked.

use ariadne::{Color, Config, Fmt, Label, ReportKind, Source};

use super::{Counted, Diagnostic, Report, Severity};
use crate::limits::MAX_DIAGNOSTICS;
use crate::source::{Sources, Window};

impl Report {
    pub fn render(&self, source: &Sources, colour: bool) -> String {
        let mut text: String = self.kept.iter().map(|kept| kept.render(source, colour)).collect();
        for (severity, noun) in
            [(Severity::Error, "more error"), (Severity::Warning, "more warning")]
        {
            let count = self.count(severity);
            if count > MAX_DIAGNOSTICS {
                let hidden = Counted(count - MAX_DIAGNOSTICS, noun);
                text += &format!("{}: note: at least {hidden} not shown\n", source.name(0));
            }
        }
        text
    }
}

impl Diagnostic {
    fn render(&self, source: &Sources, colour: bool) -> String {
        let word = self.severity().name();
        let tint = colour.then_some(match self.severity() {
            Severity::Error => Color::Red,
            Severity::Warning => Color::Yellow,
        });
        let kind = self.code().map_or(word.to_owned(), |code| format!("{word}[{code}]")).fg(tint);
        let (line, _) = source.position(self.span);
        let excerpt = draw(source.window(self.span), line, self.problem.help(), tint);
        let calls = source.calls(&self.trail).into_iter().map(|call| format!("    {call}\n"));
        let location = source.location(self.span);
        format!("{location}: {kind}: {self}\n{excerpt}{}", String::from_iter(calls))
    }
}

fn draw(window: Window, line: u32, help: Option<String>, tint: Option<Color>) -> String {
    let mut label =
        Label::new(window.marked.clone()).with_message(help.as_deref().unwrap_or("here"));
    if let Some(tint) = tint {
        label = label.with_color(tint);
    }
    let mut drawing = Vec::new();
    ariadne::Report::build(ReportKind::Error, window.marked)
        .with_config(Config::new().with_color(tint.is_some()))
        .with_label(label)
        .finish()
        .write(Source::from(window.text), &mut drawing)
        .expect("writing to memory cannot fail");
    // Ariadne opens with a title and a position, which our own first line replaces. It sees only
    // the window, and version 0.6 leaves a line offset out of the margin, so that is redone too.
    let number = line.to_string();
    let renumber = |(position, row): (usize, &str)| match position {
        1 => row.replacen("1 │", &format!("{number} │"), 1),
        _ if row.contains('╯') => row.replacen('─', &"─".repeat(number.len()), 1),
        _ => " ".repeat(number.len() - 1) + row,
    };
    let drawing = String::from_utf8_lossy(&drawing);
    drawing.lines().skip(2).map(str::trim_end).enumerate().map(|row| renumber(row) + "\n").collect()
}
