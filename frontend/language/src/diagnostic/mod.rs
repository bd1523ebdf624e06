//! Errors and warnings, kept as data until they are rendered.

mod code;
mod problem;
mod render;
mod table;

use std::fmt;

pub use code::{Code, Levels, Severity, Warnings};
pub use mnc_graph::Counted;
pub use problem::Problem;

use crate::limits::MAX_DIAGNOSTICS;
use crate::source::{Span, printable};
use crate::trail::Trail;

/// Prints as its message alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    span: Span,
    problem: Problem,
    severity: Severity,
    pub(crate) trail: Trail,
}

impl Diagnostic {
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// `None` for a refusal that the language gives no code.
    pub fn code(&self) -> Option<Code> {
        self.problem.code()
    }

    /// A way forward.
    pub fn help(&self) -> Option<String> {
        self.problem.help()
    }

    pub(crate) fn span(&self) -> Span {
        self.span
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names are quoted as written, and an alias may be any string.
        const LONGEST: usize = 400;
        let message = self.problem.to_string();
        let shown: String = message.chars().map(printable).take(LONGEST).collect();
        write!(f, "{shown}{}", if message.chars().nth(LONGEST).is_some() { "..." } else { "" })
    }
}

/// Collects diagnostics in source order. It keeps the first of each severity and counts the rest.
#[derive(Default)]
pub struct Report {
    kept: Vec<Diagnostic>,
    levels: Levels,
    errors: usize,
    /// The warnings that count as errors. Unlike those, they stop no further check.
    denied: usize,
    warnings: usize,
    /// The calls that lead to whatever is being checked.
    pub trail: Trail,
}

impl Report {
    pub fn new(levels: Levels) -> Self {
        Report { levels, ..Report::default() }
    }

    pub fn add(&mut self, span: Span, problem: Problem) {
        self.add_within(self.trail, span, problem);
    }

    pub fn add_within(&mut self, trail: Trail, span: Span, problem: Problem) {
        // An inlined helper is checked once for each copy, but is written only once.
        if self.kept.iter().any(|kept| kept.span == span && kept.problem == problem) {
            return;
        }
        let (severity, count) = match (problem.severity(), self.levels.of_warning(problem.code())) {
            (Severity::Error, _) => (Severity::Error, &mut self.errors),
            (_, Some(Severity::Error)) => (Severity::Error, &mut self.denied),
            (_, Some(Severity::Warning)) => (Severity::Warning, &mut self.warnings),
            (_, None) => return,
        };
        *count += 1;
        let diagnostic = Diagnostic { span, problem, severity, trail };
        let position = self.kept.partition_point(|kept| kept.span.start <= span.start);
        self.kept.insert(position, diagnostic);
        if self.count(severity) > MAX_DIAGNOSTICS
            && let Some(last) = self.kept.iter().rposition(|kept| kept.severity() == severity)
        {
            self.kept.remove(last);
        }
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.kept
    }

    /// A denied warning counts as an error.
    pub fn count(&self, severity: Severity) -> usize {
        match severity {
            Severity::Error => self.errors + self.denied,
            Severity::Warning => self.warnings,
        }
    }

    pub fn denied(&self) -> usize {
        self.denied
    }

    /// Those that leave the program without a meaning.
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Whether a further error would hardly be shown.
    pub fn is_full(&self) -> bool {
        self.errors >= MAX_DIAGNOSTICS
    }

    /// A search among the program's own names. It stops once the report is full, or a program
    /// full of misspellings would take quadratic time.
    pub fn suggest<'a>(&self, word: &str, names: impl IntoIterator<Item = &'a str>) -> Nearest {
        if self.is_full() { Nearest(None) } else { Nearest::among(word, names) }
    }
}

/// Prints as the end of a sentence that suggests a name, or as nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Nearest(Option<String>);

impl Nearest {
    pub fn among<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        Nearest(mnc_graph::nearest(word, names).map(str::to_owned))
    }

    pub fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl fmt::Display for Nearest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |name| write!(f, "; did you mean '{name}'?"))
    }
}
