//! The way in: check a source, then compile it.

use mnc_graph::{Failure, Program};

use crate::check::check;
use crate::compile::{OutOfRoom, Run};
use crate::diagnostic::{Counted, Diagnostic, Nearest, Problem, Report};
use crate::expand::{expand_all, expand_prints};
use crate::routine::{Module, Routine};
use crate::source::SourceFile;
use crate::syntax::{self, Item, Span};
use crate::wiring::Wiring;

/// A source with its syntax tree and its diagnostics.
pub struct Script {
    source: SourceFile,
    items: Vec<Item>,
    /// `None` if the flows have errors, whichever of them is to run.
    module: Option<Module>,
    report: Report,
}

impl Script {
    /// Parses, lints, inlines and checks the limits: all that `mnc lint` does.
    pub fn check(file_name: &str, source: &str) -> Script {
        Script::check_for(file_name, source, None)
    }

    /// The same, for a run of only one flow if one is named. What keeps the flows from running
    /// together is then no error: a cycle, two producers, or an `out::` of a helper's return.
    pub fn check_for(file_name: &str, source: &str, only_flow: Option<&str>) -> Script {
        let mut report = Report::default();
        let (source, items) = syntax::parse(file_name, source, &mut report);
        let module = items.as_ref().map(|items| check(items, &source, &mut report));
        let items = items.unwrap_or_default();
        let module = module.filter(|_| report.errors() == 0).filter(|module| {
            let wiring = Wiring::new(module, module.scheduled());
            expand_all(module, &wiring, &source, &mut report);
            let is_sound = report.errors() == 0;
            match only_flow {
                Some(name) => {
                    let flows = module.routines.iter().filter(|flow| flow.name.text == name);
                    let alone = Wiring::new(module, flows.collect());
                    expand_prints(module, &alone, Some(&wiring), &source, &mut report);
                }
                None => {
                    wiring.check(module, &items, &mut report);
                    expand_prints(module, &wiring, None, &source, &mut report);
                }
            }
            is_sound
        });
        Script { source, items, module, report }
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// In source order, and at most the first hundred errors and the first hundred warnings.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.report.diagnostics()
    }

    /// The line and column of a diagnostic's first character, and of the one after its last.
    pub fn extent(&self, diagnostic: &Diagnostic) -> [(u32, u32); 2] {
        let span = diagnostic.span();
        [span, Span { start: span.end, ..span }].map(|span| self.source.position(span))
    }

    pub fn has_errors(&self) -> bool {
        self.report.errors() > 0
    }

    /// Every diagnostic with its source line. Empty if there are none.
    pub fn render(&self, colour: bool) -> String {
        self.report.render(&self.source, colour)
    }

    /// Gives the graphs and the plan of a whole run, or of a run of `only_flow`.
    pub fn compile(&self, only_flow: Option<&str>) -> Result<Program, Failure> {
        let is_runnable = only_flow.is_some() || !self.has_errors();
        let Some(module) = self.module.as_ref().filter(|_| is_runnable) else {
            return Err(Failure::Refused(self.summary(&self.report)));
        };
        let whole = Wiring::new(module, module.scheduled());
        let mut report = Report::default();
        let (wiring, whole) = match only_flow {
            Some(name) => (Wiring::new(module, vec![self.flow(module, name)?]), Some(whole)),
            None => {
                whole.check(module, &self.items, &mut report);
                (whole, None)
            }
        };
        let expansions = expand_all(module, &wiring, &self.source, &mut report);
        // A helper is held to the limits of a scheduled flow only now that it is one.
        if report.errors() > 0 {
            return Err(self.late_refusal(&report));
        }
        let prints = expand_prints(module, &wiring, whole.as_ref(), &self.source, &mut report);
        let run = Run { module, source: &self.source, wiring, expansions, prints, whole };
        run.program().map_err(|OutOfRoom(span)| {
            let mut report = Report::default();
            report.add(span, Problem::GraphsTooLarge);
            self.late_refusal(&report)
        })
    }

    fn flow<'m>(&self, module: &'m Module, name: &str) -> Result<&'m Routine, Failure> {
        module.routines.iter().find(|routine| routine.name.text == name).ok_or_else(|| {
            let nearest = Nearest::among(
                name,
                module.routines.iter().map(|routine| routine.name.text.as_str()),
            );
            Failure::Usage(format!(
                "{} has no flow named '{}'{nearest}",
                self.source.name,
                name.escape_debug()
            ))
        })
    }

    /// For the errors that only compiling finds, which [`render`](Self::render) has not shown.
    fn late_refusal(&self, report: &Report) -> Failure {
        let details = report.render(&self.source, false);
        Failure::Refused(format!("{}\n{}", self.summary(report), details.trim_end()))
    }

    fn summary(&self, report: &Report) -> String {
        format!("{} has {}", self.source.name, Counted(report.errors(), "error"))
    }
}
