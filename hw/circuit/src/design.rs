//! What both styles build from, and what they give back.

use std::collections::{BTreeMap, HashMap};

use mnc_graph::{Failure, ValueId};
use mnc_netlist::{Bounds, Names, identifier};
use mnc_ops::{Domain, OpKind};

use crate::Graph;
use crate::port::Port;
use crate::scalar::Finish;
use crate::stage::{Stage, Stages};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Parallel,
    Folded,
}

impl Style {
    pub fn name(self) -> &'static str {
        match self {
            Style::Parallel => "parallel",
            Style::Folded => "folded",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// `None` picks by size.
    pub style: Option<Style>,
    /// The levels of logic between two registers.
    pub depth: u32,
    /// The most multipliers in the folded style's array.
    pub lanes: usize,
    /// The labels of the inputs that a folded circuit keeps from run to run.
    pub kept: Vec<String>,
}

/// The work of the folded style's array in one run.
#[derive(Clone, Copy, Debug)]
pub struct ArrayUse {
    pub lanes: usize,
    pub multiplications: u64,
    /// From the last input beat to the first read of a result, whatever is being computed.
    pub computing_cycles: u64,
}

impl ArrayUse {
    pub fn busy_share(&self) -> f64 {
        self.multiplications as f64 / (self.lanes as f64 * self.computing_cycles as f64)
    }
}

pub(crate) struct Timing {
    pub latency: u64,
    pub interval: u64,
    pub reload: u64,
    pub array: Option<ArrayUse>,
}

/// What both styles build from.
pub(crate) struct Design<'a> {
    pub graph: &'a Graph<'a>,
    pub settings: &'a Settings,
    pub staged: Stages,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    codes: HashMap<ValueId, usize>,
    pub errors: BTreeMap<usize, String>,
}

pub(crate) fn element_bits(bounds: &Bounds) -> u32 {
    bounds.bits().next_power_of_two().max(8)
}

impl<'a> Design<'a> {
    pub fn new(graph: &'a Graph<'a>, settings: &'a Settings, staged: Stages, style: Style) -> Self {
        let port = |names: &mut Names, label: &str, value: ValueId, tensor: usize| {
            let (value, length) = (&graph.values[value], staged.tensors[tensor].length);
            let bounds = value.bounds.clone();
            Port {
                label: label.into(),
                name: names.claim(label),
                shape: value.shape.clone().unwrap_or_default(),
                length,
                bits: element_bits(&bounds),
                bounds,
                per_beat: if style == Style::Parallel { length } else { 1 },
                is_kept: false,
                code: 0,
            }
        };
        let (mut errors, mut codes) = (BTreeMap::new(), HashMap::new());
        let mut names = Names::default();
        let inputs = staged.inputs.iter().enumerate().map(|(position, &tensor)| {
            let label = &graph.values[position].origin.binding;
            let (code, is_kept) = (errors.len() + 1, settings.kept.contains(label));
            let port = Port { code, is_kept, ..port(&mut names, label, position, tensor) };
            errors.insert(code, format!("tlast did not mark element {} of '{label}'", port.length));
            if port.bounds != port.capacity() {
                let promise = &port.bounds;
                let breach = format!("the input '{label}' holds an element outside {promise}");
                errors.insert(code + 1, breach);
            }
            port
        });
        let inputs = inputs.collect();
        let mut names = Names::default();
        let outputs = graph.returns.iter().zip(&staged.outputs);
        let outputs =
            outputs.map(|((label, value), &tensor)| port(&mut names, label, *value, tensor));
        let outputs = outputs.collect();
        for stage in staged.stages.iter().filter(|stage| stage.may_refuse) {
            let code = *codes.entry(stage.site).or_insert(errors.len() + 1);
            // A circuit tells which op refused, but not at which element.
            let (value, is_trap) =
                (&graph.values[stage.site], stage.finish == Finish::Within(Bounds::int32()));
            let site = value.origin.site();
            let domain = value
                .kind
                .and_then(OpKind::domain)
                .filter(|_| !is_trap || errors.contains_key(&code));
            let domain = domain.map(|(at, fault)| match fault {
                Domain::Element(fault) => format!("an element of '{}' {fault}", site.operands[at]),
                Domain::Index => {
                    format!("an element of '{}' is no index of the axis", site.operands[at])
                }
                Domain::Whole(fault) => format!("'{}' {fault}", site.operands[at]),
            });
            let cause = if value.kind.is_some_and(OpKind::wraps) { "overflow trap: " } else { "" };
            let trap = is_trap.then(|| format!("{cause}an element is outside int32"));
            let (causes, op) = (
                Vec::from_iter(domain.into_iter().chain(trap)).join(", or "),
                value.kind.map_or("", OpKind::label),
            );
            errors.insert(
                code,
                format!("{op} cannot compute '{}': {causes}\n{}", site.binding, site.excerpt),
            );
        }
        Design { graph, settings, staged, inputs, outputs, codes, errors }
    }

    pub fn code(&self, stage: &Stage) -> Option<usize> {
        stage.may_refuse.then(|| self.codes[&stage.site])
    }

    pub fn code_bits(&self) -> u32 {
        Bounds::new(0, self.errors.len()).bits()
    }

    /// Says in a comment what a stage is.
    pub fn heading(&self, stage: &Stage) -> String {
        let (name, line) = (
            &self.staged.tensors[stage.result].name,
            self.graph.values[stage.site].origin.place.line,
        );
        format!("Line {line}: {} gives {}.", self.op_name(stage), identifier(name))
    }

    pub fn op_name(&self, stage: &Stage) -> &'static str {
        self.graph.values[stage.site].kind.map_or("", OpKind::name)
    }

    /// Blames the largest value.
    pub fn too_large(&self, reason: &str) -> Failure {
        let largest = self.graph.values.iter().max_by_key(|value| value.count());
        largest.expect("a flow returns something").unsupported(reason)
    }
}
