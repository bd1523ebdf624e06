//! The way in: check a source, then compile it.

use std::sync::Arc;

use mnc_graph::{Failure, Program};

use crate::check::{Scopes, check};
use crate::compile::{OutOfRoom, Run};
use crate::diagnostic::{Counted, Diagnostic, Levels, Nearest, Problem, Report, Severity};
use crate::expand::{expand_all, expand_prints};
use crate::library::{self, Files, Unit};
use crate::routine::{Module, Routine};
use crate::source::Sources;
use crate::syntax::{Item, Span};
use crate::wiring::Wiring;
use crate::{portable, promises};

/// A source and its libraries, with their syntax trees and their diagnostics.
pub struct Script {
    pub(crate) source: Sources,
    /// Empty if a limit has stopped the parse.
    pub(crate) units: Vec<Unit>,
    pub(crate) scopes: Scopes,
    /// `None` if the flows have errors, whichever of them is to run.
    pub(crate) module: Option<Module>,
    report: Report,
}

/// How a source is checked.
#[derive(Clone, Default)]
pub struct Settings<'a> {
    /// The one flow that is to run. What keeps the flows from running together is then no error:
    /// a cycle, two producers, or an `out::` of a helper's return.
    pub only_flow: Option<&'a str>,
    /// Without them, `use` finds only the libraries that mnc carries.
    pub files: Option<&'a dyn Files>,
    /// Whether the source is checked as a library that nothing calls, and so needs no header.
    pub is_library: bool,
    pub levels: Levels,
    /// Whether each use of something that Maned lacks is an error, in a check of the whole run.
    pub is_portable: bool,
    /// A name whose values the compiled flows keep, even if nothing needs them, under the binding
    /// [`PROBED`](crate::PROBED). It is an [`Occurrence::probe`](crate::editor::Occurrence).
    pub probe: Option<u32>,
}

/// A stretch of a file. Each end is a line and a column, counted from 1.
pub struct Extent {
    pub file: Arc<str>,
    pub start: (u32, u32),
    /// The character after the last.
    pub end: (u32, u32),
}

impl Script {
    /// Parses, lints, inlines and checks the limits: all that `mnc lint` does.
    pub fn check(file_name: &str, text: &str) -> Script {
        Script::check_with(file_name, text, Settings::default())
    }

    pub fn check_with(file_name: &str, text: &str, settings: Settings) -> Script {
        let (mut source, mut report) = (Sources::default(), Report::new(settings.levels));
        let Settings { is_library, files, probe, .. } = settings;
        let units = library::load(file_name, text, is_library, files, &mut source, &mut report);
        let checked =
            units.as_ref().map(|units| check(units, is_library, probe, &source, &mut report));
        let (module, scopes) = checked.unzip();
        let (units, scopes) = (units.unwrap_or_default(), scopes.unwrap_or_default());
        let module = module.filter(|_| report.errors() == 0).filter(|module| {
            let wiring = Wiring::new(module, module.scheduled());
            let expansions = expand_all(module, &wiring, &source, &mut report);
            let is_sound = report.errors() == 0;
            match settings.only_flow {
                Some(name) => {
                    let flows = module.own_flows().iter().filter(|flow| flow.name.text == name);
                    let alone = Wiring::new(module, flows.collect());
                    promises::gather(module, &alone, &source, &mut report);
                    expand_prints(module, &alone, Some(&wiring), &source, &mut report);
                }
                None => {
                    wiring.check(module, &units[0].items, &mut report);
                    let promises = promises::gather(module, &wiring, &source, &mut report);
                    expand_prints(module, &wiring, None, &source, &mut report);
                    if settings.is_portable {
                        portable::check_ops(module, &source, &mut report);
                        portable::check_shapes(
                            module,
                            &wiring,
                            &expansions,
                            &promises,
                            &mut report,
                        );
                        portable::check_budgets(&wiring.flows, &expansions, &mut report);
                    }
                }
            }
            is_sound
        });
        if let Some(own) = units.first().filter(|_| settings.is_portable) {
            portable::check_forms(&own.items, &mut report);
        }
        Script { source, units, scopes, module, report }
    }

    /// Those of the program's own file.
    pub fn items(&self) -> &[Item] {
        self.units.first().map_or(&[], |unit| &unit.items)
    }

    /// In source order, and at most the first hundred errors and the first hundred warnings.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.report.diagnostics()
    }

    pub fn extent(&self, diagnostic: &Diagnostic) -> Extent {
        self.extent_of(diagnostic.span())
    }

    /// The calls that lead to a diagnostic in a library, the innermost first.
    pub fn calls(&self, diagnostic: &Diagnostic) -> Vec<Extent> {
        diagnostic.trail.calls().map(|call| self.extent_of(call)).collect()
    }

    fn extent_of(&self, span: Span) -> Extent {
        let [start, end] =
            [span, Span { start: span.end, ..span }].map(|it| self.source.position(it));
        Extent { file: self.source.name(self.source.file(span)).clone(), start, end }
    }

    pub fn has_errors(&self) -> bool {
        self.report.count(Severity::Error) > 0
    }

    /// Every diagnostic with its source line. Empty if there are none.
    pub fn render(&self, colour: bool) -> String {
        self.report.render(&self.source, colour)
    }

    /// Gives the graphs and the plan of a whole run, or of a run of `only_flow`.
    pub fn compile(&self, only_flow: Option<&str>) -> Result<Program, Failure> {
        let is_runnable = !self.has_errors() || (only_flow.is_some() && self.report.denied() == 0);
        let Some(module) = self.module.as_ref().filter(|_| is_runnable) else {
            return Err(Failure::Refused(self.summary(&self.report)));
        };
        let whole = Wiring::new(module, module.scheduled());
        let mut report = Report::default();
        let (wiring, whole) = match only_flow {
            Some(name) => (Wiring::new(module, vec![self.flow(module, name)?]), Some(whole)),
            None => {
                whole.check(module, self.items(), &mut report);
                (whole, None)
            }
        };
        let expansions = expand_all(module, &wiring, &self.source, &mut report);
        let promises = promises::gather(module, &wiring, &self.source, &mut report);
        // A helper is held to the limits of a scheduled flow only now that it is one.
        if report.errors() > 0 {
            return Err(self.late_refusal(&report));
        }
        let prints = expand_prints(module, &wiring, whole.as_ref(), &self.source, &mut report);
        let run = Run { module, source: &self.source, wiring, expansions, prints, promises, whole };
        let mut program = run.program().map_err(|OutOfRoom(span)| {
            let mut report = Report::default();
            report.add(span, Problem::GraphsTooLarge);
            self.late_refusal(&report)
        })?;
        let paths = self.units.iter().filter_map(|unit| unit.path.as_ref());
        program.plan.sources = paths.map(|path| path.display().to_string()).collect();
        Ok(program)
    }

    fn flow<'m>(&self, module: &'m Module, name: &str) -> Result<&'m Routine, Failure> {
        module.own_flows().iter().find(|routine| routine.name.text == name).ok_or_else(|| {
            let nearest = Nearest::among(
                name,
                module.own_flows().iter().map(|routine| routine.name.text.as_str()),
            );
            Failure::Usage(format!(
                "{} has no flow named '{}'{nearest}",
                self.source.name(0),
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
        format!("{} has {}", self.source.name(0), Counted(report.count(Severity::Error), "error"))
    }
}
