//! Lays out the [`Program`] that every target takes.

mod graph;
mod room;
mod steps;

use std::collections::HashMap;

use mnc_graph::{
    Constant, ExpandedFit, Flow, Format, Input, Output, Plan, Print, Profiled, Program, Projection,
    Promise, Source, Verb, Wire,
};

use crate::expand::{Expansion, Prints, expand_initializer};
use crate::promises::Subject;
use crate::routine::{DeclaredOutput, Initial, Module, Printed, TopLevel};
use crate::source::{Sources, bytes};
use crate::syntax;
use crate::wiring::{Supply, Wiring};
pub use graph::PROBED;
use graph::{GraphBuilder, Purpose};
pub use room::OutOfRoom;
use room::Room;

/// The flows that are to run, free of errors.
pub struct Run<'m> {
    pub module: &'m Module,
    pub source: &'m Sources,
    pub wiring: Wiring<'m>,
    /// One for each of `wiring.flows`.
    pub expansions: Vec<Expansion<'m>>,
    pub prints: Option<Prints<'m>>,
    pub promises: Vec<(Subject<'m>, Promise)>,
    /// Under `--flow`, the wiring that a whole run would have.
    pub whole: Option<Wiring<'m>>,
}

struct Layout<'r, 'm> {
    run: &'r Run<'m>,
    graphs: GraphBuilder<'m>,
    plan: Plan,
    flows: Vec<Flow>,
    room: Room,
    /// The inputs that no `in::` line declares, as positions in the plan.
    undeclared: HashMap<&'m str, usize>,
    /// The position in the plan of the first flow that is not an initializer.
    first_flow: usize,
}

impl Run<'_> {
    pub fn program(&self) -> Result<Program, OutOfRoom> {
        let data = &self.module.data;
        let scale = self.module.scale;
        let mut layout = Layout {
            run: self,
            graphs: GraphBuilder::new(self.module, self.source),
            plan: Plan {
                actions: data.actions.clone(),
                frames: data.frames.clone(),
                devices: self.module.devices.clone(),
                ..Plan::new(scale)
            },
            flows: Vec::new(),
            room: Room::default(),
            undeclared: HashMap::new(),
            first_flow: 0,
        };
        layout.inputs()?;
        layout.first_flow = layout.flows.len();
        (0..self.expansions.len()).try_for_each(|flow| layout.step(flow))?;
        let expanded = layout.expanded_fits();
        layout.fits()?;
        layout.prints()?;
        data.outputs.iter().for_each(|output| layout.output(output));
        data.profiles.iter().for_each(|name| layout.profile(name));
        layout.assignments();
        layout.need_bases_of_fields();
        layout.mark_used_masks();
        let promises = Vec::from_iter(self.promises.iter().map(|((name, supply), promise)| {
            let wire = match *supply {
                Supply::Return { flow, position } => {
                    Wire::Return { step: layout.first_flow + flow, position }
                }
                Supply::Declared(input) => Wire::Input(input),
                Supply::Undeclared => Wire::Input(layout.undeclared[name]),
            };
            (wire, promise)
        }));
        let mut program = Program { plan: layout.plan, flows: layout.flows };
        program.declare(promises);
        program.trace_models(&expanded);
        Ok(program)
    }
}

impl<'m> Layout<'_, 'm> {
    fn inputs(&mut self) -> Result<(), OutOfRoom> {
        let Run { module, source, .. } = self.run;
        for declared in &module.inputs {
            let (format, default) = match &declared.value {
                Initial::Loaded(format, default) => (format.clone(), default.clone()),
                Initial::Constructor(routine) => {
                    let expansion = expand_initializer(module, routine);
                    let flow = self.graphs.flow(routine, &expansion, Purpose::Initializer);
                    self.add_step(routine.name.span, flow, Vec::new())?;
                    (Format::CSV, Some(Source::Initializer(self.flows.len() - 1)))
                }
            };
            let input = self.add_input(&declared.name.text, format, default);
            if declared.is_constant {
                let excerpt = source.place(declared.name.span, &declared.trail).excerpt.to_string();
                let file = match &input.default {
                    Some(Source::File(path)) => Some(path.clone()),
                    _ => None,
                };
                // A constant that nothing reads is never loaded.
                (input.constant, input.is_needed) = (Some(Constant { file, excerpt }), false);
            }
        }
        Ok(())
    }

    fn prints(&mut self) -> Result<(), OutOfRoom> {
        let TopLevel { routine, prints } = &self.run.module.top_level;
        let step = self.flows.len();
        let mut computed: &[usize] = &[];
        if let Some(Prints { expansion, positions }) = &self.run.prints {
            let wiring = &self.run.wiring;
            let returns = expansion.parameters().map(|position| &routine.parameters[position]);
            let supplies = returns.map(|name| wiring.supply(&name.text, None));
            let supplies = supplies.chain(expansion.inputs().map(Supply::Declared));
            let arguments = supplies.filter_map(|supply| self.wire(supply)).collect();
            let flow = self.graphs.flow(routine, expansion, Purpose::Prints);
            self.add_step(routine.name.span, flow, arguments)?;
            computed = positions;
        }
        let print = |printed: &Printed| match *printed {
            Printed::Line(ref text) => Some(Print::Line(text.clone())),
            Printed::Value(written) => {
                let position = computed.binary_search(&written).ok()?;
                let terms = &self.run.source.text[bytes(routine.returns[written].0.span)];
                let value = Wire::Return { step, position };
                Some(Print::Value { label: syntax::on_one_line(terms), value })
            }
        };
        self.plan.prints = prints.iter().filter_map(print).collect();
        Ok(())
    }

    fn output(&mut self, DeclaredOutput { name, frame, format, path }: &DeclaredOutput) {
        let value = if frame.is_some() { None } else { self.result(name) };
        let (name, format, path) = (name.clone(), format.clone(), path.clone());
        self.plan.outputs.push(Output { name, value, frame: *frame, format, path });
    }

    fn profile(&mut self, name: &str) {
        let profiled = self.result(name).map(|value| Profiled { name: name.to_owned(), value });
        self.plan.profiles.extend(profiled);
    }

    fn assignments(&mut self) {
        let mut frames = std::mem::take(&mut self.plan.frames);
        for verb in frames.iter_mut().flat_map(|frame| &mut frame.verbs) {
            if let Verb::Assign(assignment) = verb {
                assignment.value = self.result(&assignment.name);
            }
        }
        self.plan.frames = frames;
    }

    /// By step, the fits that are about to expand, while their steps still have their arguments.
    fn expanded_fits(&self) -> HashMap<usize, ExpandedFit> {
        let fits =
            self.run.wiring.flows.iter().zip(self.first_flow..).filter_map(|(routine, step)| {
                let (fit, arguments) =
                    (routine.fit.as_ref()?, self.plan.steps[step].arguments.clone());
                let results = (routine.returns.len() / fit.configurations.len()).max(1);
                Some((step, ExpandedFit { algorithm: fit.algorithm as i64, arguments, results }))
            });
        fits.collect()
    }

    /// What `out::`, `profile::` and `assign` mean by a name, unless its flow does not run.
    fn result(&mut self, name: &str) -> Option<Wire> {
        let is_skipped = self.run.wiring.skips(name, self.run.whole.as_ref());
        if is_skipped { None } else { self.wire(self.run.wiring.supply(name, None)) }
    }

    fn need_bases_of_fields(&mut self) {
        let inputs = &mut self.plan.inputs;
        for field in 0..inputs.len() {
            if let Some(Source::Field { input, .. }) = inputs[field].default {
                inputs[input].is_needed |= inputs[field].is_needed;
            }
        }
    }

    /// A mask that is only declared tells nothing from a real 0. One that a skipped flow uses counts.
    fn mark_used_masks(&mut self) {
        let Run { module, wiring, whole, .. } = self.run;
        for input in whole.iter().chain([wiring]).flat_map(|it| it.used_inputs(module)) {
            if let Some(Source::Projection { frame, projection }) = &self.plan.inputs[input].default
            {
                self.plan.frames[*frame].is_mask_read |=
                    matches!(projection, Projection::Present | Projection::Missing);
            }
        }
    }

    fn wire(&mut self, supply: Supply) -> Option<Wire> {
        match supply {
            Supply::Return { flow, position } => {
                Some(Wire::Return { step: self.first_flow + flow, position })
            }
            Supply::Declared(input) => {
                self.plan.inputs[input].is_needed = true;
                Some(Wire::Input(input))
            }
            Supply::Undeclared => None,
        }
    }

    fn undeclared(&mut self, name: &'m str) -> Wire {
        let next = self.plan.inputs.len();
        let input = *self.undeclared.entry(name).or_insert(next);
        if input == next {
            self.add_input(name, Format::CSV, None).is_needed = true;
        }
        Wire::Input(input)
    }

    fn add_input(&mut self, name: &str, format: Format, default: Option<Source>) -> &mut Input {
        self.plan.inputs.push_mut(Input {
            name: name.to_owned(),
            format,
            default,
            is_needed: self.run.whole.is_none(),
            is_frozen: false,
            constant: None,
            promise: Promise::default(),
        })
    }
}
