//! Writes an expansion as a flow graph, with the origins that run-time messages show.

use std::collections::HashMap;
use std::hash::Hasher;

use fnv::FnvHasher;
use mnc_graph::{Flow, Node, NodeKind, Origin, Parameter, Place, Promise, Return};
use mnc_ops::{Key, OpKind};

use crate::expand::{Applied, Expansion, Value};
use crate::limits::MAX_GRAPH_BYTES;
use crate::routine::{Module, Routine, Site};
use crate::source::Sources;
use crate::syntax::{Span, Word};
use crate::trail::Trail;
use crate::vocabulary::Operation;

/// No program can write this name.
pub const PROBED: &str = "?";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Initializer,
    Scheduled,
    Prints,
}

pub struct GraphBuilder<'m> {
    module: &'m Module,
    source: &'m Sources,
    /// The copies of an unrolled op share one excerpt.
    places: HashMap<(Span, Trail), Place>,
    /// The length of all those excerpts.
    pub excerpt_bytes: usize,
}

impl<'m> GraphBuilder<'m> {
    pub fn new(module: &'m Module, source: &'m Sources) -> Self {
        GraphBuilder { module, source, places: HashMap::new(), excerpt_bytes: 0 }
    }

    pub fn flow(&mut self, routine: &Routine, expansion: &Expansion, purpose: Purpose) -> Flow {
        let name = routine.name.text.clone();
        let mut parameters = Vec::new();
        let mut nodes = Vec::new();
        for value in &expansion.values {
            let mut parameter = |name: &str, place| {
                parameters.push(Parameter { name: name.to_owned(), promise: Promise::default() });
                let binding = name.to_owned();
                let origin = Origin { binding, is_bound: true, place, ..Origin::default() };
                Node { kind: NodeKind::Parameter(parameters.len() - 1), origin }
            };
            nodes.push(match *value {
                Value::Parameter(position) => {
                    let word = &routine.parameters[position];
                    parameter(&word.text, self.place(word.span))
                }
                Value::Input(input, span) => {
                    parameter(&self.module.inputs[input].name.text, self.place(span))
                }
                Value::Literal(literal, site) => {
                    let kind = NodeKind::Literal(self.module.literals[literal].tensor.clone());
                    Node { kind, origin: self.origin(site, Trail::default(), Vec::new()) }
                }
                Value::Apply(ref applied) => self.apply(applied, nodes.len(), &name, purpose),
            });
        }
        for (node, &decimals) in nodes.iter_mut().zip(&expansion.decimals) {
            node.origin.decimals = decimals;
        }
        for &value in &expansion.probed {
            nodes[value].origin.binding = PROBED.into();
        }
        let returns = (routine.returns.iter().zip(&expansion.returns))
            .map(|((name, _), &value)| Return { name: name.text.clone(), value })
            .collect();
        let (scale, place) = (self.module.scale, self.place(routine.name.span));
        let is_internal = purpose != Purpose::Scheduled;
        Flow { name, is_internal, own_overflow: None, scale, place, parameters, nodes, returns }
    }

    /// The routine's names and place, with no body.
    pub fn outline(&mut self, routine: &Routine) -> Flow {
        let parameter =
            |name: &Word| Parameter { name: name.text.clone(), promise: Promise::default() };
        let result = |(name, _): &(Word, _)| Return { name: name.text.clone(), value: 0 };
        Flow {
            name: routine.name.text.clone(),
            is_internal: false,
            own_overflow: None,
            scale: self.module.scale,
            place: self.place(routine.name.span),
            parameters: routine.parameters.iter().map(parameter).collect(),
            nodes: Vec::new(),
            returns: routine.returns.iter().map(result).collect(),
        }
    }

    fn apply(&mut self, applied: &Applied, position: usize, flow: &str, purpose: Purpose) -> Node {
        let Applied { operation, site, draw, trail, .. } = *applied;
        let Operation::Executable(mut op) = *operation else {
            unreachable!("the audit lets no live '{}' through", operation.name());
        };
        if op.kind == OpKind::Random {
            let key = if purpose == Purpose::Initializer {
                flow.to_owned()
            } else {
                format!("{flow}/{}/{draw}", site.binding)
            };
            let mut hash = FnvHasher::default();
            hash.write(key.as_bytes());
            op = op.with(Key::Stream, hash.finish().cast_signed());
        } else if op.kind == OpKind::Scan {
            op = op.with(Key::Stream, position as i64);
        }
        let written =
            applied.written.iter().map(|operand| self.source.quote(operand.span)).collect();
        let kind = NodeKind::Apply { op, operands: applied.operands.clone() };
        let own_route = applied.route.filter(|route| !route.is_whole);
        let device = own_route.and_then(|route| self.module.device(&route.aliases[0].text));
        Node { kind, origin: Origin { device, ..self.origin(site, trail, written) } }
    }

    fn origin(&mut self, site: &Site, trail: Trail, operands: Vec<String>) -> Origin {
        let place = self.place_within(site.span, trail);
        let Site { is_bound, clock, .. } = *site;
        Origin {
            binding: site.binding.to_string(),
            is_bound,
            operands,
            place,
            clock,
            ..Origin::default()
        }
    }

    fn place(&mut self, span: Span) -> Place {
        self.place_within(span, Trail::default())
    }

    fn place_within(&mut self, span: Span, trail: Trail) -> Place {
        // Each chain of calls makes another excerpt, so the source does not bound their size.
        // Past the limit the flow is refused.
        if self.excerpt_bytes > MAX_GRAPH_BYTES {
            return Place::default();
        }
        let place = self.places.entry((span, trail)).or_insert_with(|| {
            let place = self.source.place(span, &trail);
            self.excerpt_bytes += place.excerpt.len();
            place
        });
        place.clone()
    }
}
