//! Gives each definition that runs its steps in the plan.

use mnc_graph::{Flow, Step, Wire};

use super::Layout;
use super::graph::Purpose;
use super::room::OutOfRoom;
use crate::limits::MAX_GRAPH_BYTES;
use crate::syntax::Span;
use crate::wiring::Supply;

impl Layout<'_, '_> {
    /// Adds the step that gives the returns of `wiring.flows[flow]`.
    pub(super) fn step(&mut self, flow: usize) -> Result<(), OutOfRoom> {
        let (routine, expansion) = (self.run.wiring.flows[flow], &self.run.expansions[flow]);
        let mut arguments = Vec::new();
        for name in &routine.parameters {
            let supply = self.run.wiring.supply(&name.text, Some(flow));
            arguments.push(self.wire(supply).unwrap_or_else(|| self.undeclared(&name.text)));
        }
        arguments.extend(expansion.inputs().filter_map(|input| self.wire(Supply::Declared(input))));
        if routine.fit.is_some() {
            let outline = self.graphs.outline(routine);
            self.add_step(routine.name.span, outline, arguments)?;
            return Ok(());
        }
        let flow = self.graphs.flow(routine, expansion, Purpose::Scheduled);
        let whole = routine.routes.iter().find(|route| route.is_whole);
        let device = whole.and_then(|route| self.run.module.device(&route.aliases[0].text));
        self.add_step(routine.name.span, flow, arguments)?.device = device;
        Ok(())
    }

    /// Appends the parts of each fit, once every definition has its own step.
    pub(super) fn fits(&mut self) -> Result<(), OutOfRoom> {
        for (routine, step) in self.run.wiring.flows.iter().zip(self.first_flow..) {
            let Some(fit) = &routine.fit else { continue };
            let aliases = routine.routes.iter().flat_map(|route| &route.aliases);
            let devices: Vec<_> =
                aliases.filter_map(|alias| self.run.module.device(&alias.text)).collect();
            let admits = &mut |flow: &Flow| self.room.admits(flow);
            fit.expand(&mut self.plan, &mut self.flows, step, &devices, admits)
                .ok_or(OutOfRoom(routine.name.span))?;
        }
        Ok(())
    }

    pub(super) fn add_step(
        &mut self,
        definition: Span,
        flow: Flow,
        arguments: Vec<Wire>,
    ) -> Result<&mut Step, OutOfRoom> {
        if !self.room.admits(&flow) || self.graphs.excerpt_bytes > MAX_GRAPH_BYTES {
            return Err(OutOfRoom(definition));
        }
        let returns = flow.returns.iter().map(|value| value.name.clone()).collect();
        let step = Step::new(flow.name.clone(), arguments, returns);
        let step = Step { is_internal: flow.is_internal, ..step };
        self.flows.push(flow);
        Ok(self.plan.steps.push_mut(step))
    }
}
