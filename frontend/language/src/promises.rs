//! Gathers what a source declares about each value that enters a flow. An `in::` line and several
//! flows may each say something of one value, and all of it holds.

use std::collections::BTreeMap;

use mnc_graph::Promise;

use crate::diagnostic::{Problem, Report};
use crate::routine::{Declared, Module};
use crate::source::Sources;
use crate::syntax::Span;
use crate::trail::Trail;
use crate::wiring::{Supply, Wiring};

/// A name, and where its value comes from.
pub type Subject<'m> = (&'m str, Supply);

pub fn gather<'m>(
    module: &'m Module,
    wiring: &Wiring<'m>,
    source: &Sources,
    report: &mut Report,
) -> Vec<(Subject<'m>, Promise)> {
    let of_inputs = module.inputs.iter().enumerate().filter_map(|(position, input)| {
        Some(((input.name.text.as_str(), Supply::Declared(position)), input.declared.as_ref()?))
    });
    let of_parameters = wiring.flows.iter().enumerate().flat_map(|(flow, &routine)| {
        routine.declared.iter().map(move |(position, declared)| {
            let name = routine.parameters[*position].text.as_str();
            ((name, wiring.supply(name, Some(flow))), declared)
        })
    });
    let mut gathered: BTreeMap<Subject, (Promise, Vec<Span>)> = BTreeMap::new();
    for (subject, Declared { promise, span }) in of_inputs.chain(of_parameters) {
        let (earlier, spans) = gathered.entry(subject).or_default();
        match earlier.and(promise) {
            Some(both) if both == *earlier => {}
            Some(both) => {
                *earlier = both;
                spans.push(*span);
            }
            None => {
                let (here, there) = (promise.to_string(), earlier.to_string());
                let (name, other) = (subject.0.to_owned(), source.location(spans[spans.len() - 1]));
                report.add(*span, Problem::ConflictingDeclarations { name, here, there, other });
            }
        }
    }
    let with_excerpts = |(subject, (promise, spans)): (_, (Promise, Vec<Span>))| {
        let excerpt = |&span: &Span| source.place(span, &Trail::default()).excerpt;
        let declaration = Some(Vec::from_iter(spans.iter().map(excerpt)).join("\n"));
        (subject, Promise { declaration, ..promise })
    };
    gathered.into_iter().map(with_excerpts).collect()
}
