//! Lays out the [`Program`] that every target takes, or names what mnc cannot run.

mod graph;
mod steps;

use std::collections::HashMap;

use mnc_graph::{Flow, Format, Input, Output, Plan, Print, Program, Promise, Source, Wire};

use crate::declared::Initial;
use crate::expand::{Expansion, Prints, expand_initializer};
use crate::routine::{Construct, Module, Printed, TopLevel};
use crate::source::{SourceFile, bytes};
use crate::syntax::{self, Item, ItemKind, Value};
use crate::wiring::{Supply, Wiring};
use graph::{GraphBuilder, Purpose};

/// The flows that are to run, free of errors.
pub struct Run<'m> {
    pub module: &'m Module,
    pub source: &'m SourceFile,
    pub wiring: Wiring<'m>,
    /// One for each of `wiring.flows`.
    pub expansions: Vec<Expansion<'m>>,
    pub prints: Option<Prints<'m>>,
    /// Under `--flow`, the wiring that a whole run would have.
    pub whole: Option<Wiring<'m>>,
}

struct Layout<'r, 'm> {
    run: &'r Run<'m>,
    graphs: GraphBuilder<'m>,
    plan: Plan,
    flows: Vec<Flow>,
    /// The inputs that no `in::` line declares, as positions in the plan.
    undeclared: HashMap<&'m str, usize>,
    /// The position in the plan of the first flow that is not an initializer.
    first_flow: usize,
}

impl Run<'_> {
    pub fn program(&self, items: &[Item]) -> Result<Program, Construct> {
        if let Some(construct) = items.iter().find_map(unsupported_item) {
            return Err(construct);
        }
        let scale = self.module.scale;
        let mut layout = Layout {
            run: self,
            graphs: GraphBuilder::new(self.module, self.source),
            plan: Plan { devices: self.module.devices.clone(), ..Plan::new(scale) },
            flows: Vec::new(),
            undeclared: HashMap::new(),
            first_flow: 0,
        };
        layout.inputs()?;
        layout.first_flow = layout.flows.len();
        (0..self.expansions.len()).try_for_each(|flow| layout.step(flow))?;
        layout.fits();
        layout.prints()?;
        for item in items {
            if let ItemKind::Output(output) = &item.value {
                layout.output(output)?;
            }
        }
        for (input, declared) in layout.plan.inputs.iter().zip(&self.module.inputs) {
            if let (true, Initial::Unsupported(construct)) = (input.is_needed, &declared.value) {
                return Err(construct.clone());
            }
        }
        Ok(Program { plan: layout.plan, flows: layout.flows })
    }
}

fn unsupported_item(item: &Item) -> Option<Construct> {
    let description = match &item.value {
        ItemKind::Frame(_) => "frame::".to_owned(),
        ItemKind::Action(action) => format!("tensor::{}", action.name.text),
        ItemKind::Profile(_) => "profile::".to_owned(),
        _ => return None,
    };
    Some(Construct { description: format!("'{description}'"), span: item.span })
}

impl<'m> Layout<'_, 'm> {
    fn inputs(&mut self) -> Result<(), Construct> {
        let module = self.run.module;
        for declared in &module.inputs {
            let (default, selector) = match &declared.value {
                Initial::Literal(tensor) => (Some(Source::Literal((**tensor).clone())), ""),
                Initial::Csv { path, selector } => {
                    (path.clone().map(Source::File), selector.as_str())
                }
                Initial::Constructor(routine) => {
                    let expansion = expand_initializer(module, routine);
                    let flow = self.graphs.flow(routine, &expansion, Purpose::Initializer)?;
                    self.add_step(flow, Vec::new());
                    (Some(Source::Initializer(self.flows.len() - 1)), "")
                }
                Initial::Unsupported(_) => (None, ""),
            };
            self.add_input(&declared.name.text, default, selector);
        }
        Ok(())
    }

    fn prints(&mut self) -> Result<(), Construct> {
        let TopLevel { routine, prints } = &self.run.module.top_level;
        let step = self.flows.len();
        let mut computed: &[usize] = &[];
        if let Some(Prints { expansion, positions }) = &self.run.prints {
            let wiring = &self.run.wiring;
            let returns = expansion.parameters().map(|position| &routine.parameters[position]);
            let supplies = returns.map(|name| wiring.supply(&name.text, None));
            let supplies = supplies.chain(expansion.inputs().map(Supply::Declared));
            let arguments = supplies.filter_map(|supply| self.wire(supply)).collect();
            let flow = self.graphs.flow(routine, expansion, Purpose::Prints)?;
            self.add_step(flow, arguments);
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

    fn output(&mut self, output: &syntax::Output) -> Result<(), Construct> {
        let syntax::Output { name, writer } = output;
        let supply = self.run.wiring.supply(&name.text, None);
        let is_skipped = self.run.wiring.skips(&name.text, self.run.whole.as_ref());
        let value = if is_skipped { None } else { self.wire(supply) };
        match (
            writer.name.text.as_str(),
            writer.arguments.positional.first().map(|path| &path.value),
        ) {
            ("csv", Some(Value::String(path))) => {
                let format = Format::Csv { selector: String::new() };
                self.plan.outputs.push(Output {
                    name: name.text.clone(),
                    value,
                    format,
                    path: path.clone(),
                });
            }
            (format, _) if value.is_some() => {
                return Err(Construct {
                    description: format!("the {format}() format"),
                    span: writer.name.span,
                });
            }
            _ => {}
        }
        Ok(())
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
            self.add_input(name, None, "");
            self.plan.inputs[input].is_needed = true;
        }
        Wire::Input(input)
    }

    fn add_input(&mut self, name: &str, default: Option<Source>, selector: &str) {
        self.plan.inputs.push(Input {
            name: name.to_owned(),
            format: Format::Csv { selector: selector.to_owned() },
            default,
            is_needed: self.run.whole.is_none(),
            is_frozen: false,
            promise: Promise::default(),
        });
    }
}
