//! The checks that apply only to live values, since dropped code cannot fail.

use std::collections::HashSet;

use mnc_graph::Scale;
use mnc_ops::{OpKind, Places};

use super::{Applied, Expansion, Value};
use crate::diagnostic::{Problem, Report};
use crate::source::Sources;
use crate::vocabulary::{MODEL_FIT, Operation, Status};

/// What the graph alone says about a value's scale.
#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Plain,
    Squared,
    Unknown,
}

pub fn audit(expansion: &Expansion, scale: Scale, source: &Sources, report: &mut Report) {
    // Every copy of an op has the same problems, and there may be a great many copies.
    let mut reported = HashSet::new();
    let mut auditor = Auditor::new(scale, source);
    for value in &expansion.values {
        let fault = auditor.next(value);
        let Value::Apply(applied) = value else { continue };
        let Applied { operation, site, trail, .. } = **applied;
        let stranded = (applied.route.is_some()
            && !operation.runs_on_workers()
            && operation.name() != MODEL_FIT.name)
            .then(|| Problem::NoWorkerOp { name: operation.name() });
        for problem in [fault, stranded].into_iter().flatten() {
            if reported.insert((site.span.start, std::mem::discriminant(&problem))) {
                report.add_within(trail, site.span, problem);
            }
        }
    }
}

/// Takes the values of one expansion in order.
pub struct Auditor<'s> {
    scale: Scale,
    source: &'s Sources,
    tags: Vec<Tag>,
}

impl<'s> Auditor<'s> {
    pub fn new(scale: Scale, source: &'s Sources) -> Self {
        Auditor { scale, source, tags: Vec::new() }
    }

    /// What the language has against computing the value.
    pub fn next(&mut self, value: &Value) -> Option<Problem> {
        let Value::Apply(applied) = value else {
            self.tags.push(Tag::Plain);
            return None;
        };
        let operation = applied.operation;
        let operands: Vec<Tag> =
            applied.operands.iter().map(|&operand| self.tags[operand]).collect();
        let places = operation.kind().map_or(Places::Unknown, OpKind::places);
        self.tags.push(tag(places, &operands));

        let squared = operands.iter().position(|&tag| tag == Tag::Squared);
        let misread = squared.filter(|_| self.scale.places > 0 && places == Places::Decoded);
        let misread = misread.map(|position| {
            let operand = self.source.quote(applied.written[position].span);
            Problem::SquaredScale { op: operation.name(), operand }
        });
        misread.or_else(|| refusal(operation))
    }
}

fn refusal(operation: &Operation) -> Option<Problem> {
    match operation {
        Operation::Executable(_) => None,
        Operation::Listed(op) => match op.name {
            "inverse" => Some(Problem::NeededInverse),
            "ml_fit" => Some(Problem::FitWithoutAlgorithm),
            "synth" => Some(Problem::SynthInFlow),
            name => {
                (op.status == Status::RegistryOnly).then_some(Problem::NeededRegistryOp { name })
            }
        },
    }
}

fn tag(places: Places, operands: &[Tag]) -> Tag {
    match places {
        Places::Added if operands == [Tag::Plain; 2] => Tag::Squared,
        Places::Kept if operands.iter().all(|&tag| tag == operands[0]) => operands[0],
        Places::Added | Places::Kept | Places::Decoded | Places::Unknown => Tag::Unknown,
    }
}
