//! Lays out a fit's steps in the plan.

use mnc_graph::{Alert, Flow, Plan, Promise, Step, Wire};

use crate::builder::{Builder, Port};
use crate::outcome::Outcome;
use crate::value::Value;
use crate::{Algorithm, Settings, boosting, descent, markov};

/// A checked definition of an algorithm that [expands](crate::Fitting::expands).
pub struct Fit {
    pub algorithm: Algorithm,
    /// They differ only in a key that sweeps.
    pub configurations: Vec<Settings>,
}

/// Adds the parts of one definition to a program.
pub(crate) struct Parts<'p> {
    plan: &'p mut Plan,
    flows: &'p mut Vec<Flow>,
    /// It gives the name, the place and the names of the parameters and returns.
    definition: Flow,
    arguments: Vec<Wire>,
    devices: &'p [usize],
    configurations: usize,
    /// What the definition returns, so far.
    results: Vec<Wire>,
    admits: &'p mut dyn FnMut(&Flow) -> bool,
    has_room: bool,
}

/// Adds the flows of one configuration.
pub(crate) struct Chain<'c, 'p> {
    parts: &'c mut Parts<'p>,
    configuration: usize,
    round_flows: usize,
}

impl Fit {
    /// Appends the fit's parts to the plan. `flows[step]` has the definition's parameters and
    /// returns and no body, and becomes the flow that gathers the results. The configurations take
    /// turns among the `devices`. Once `admits` refuses a part, it gives up and leaves the plan
    /// unfinished.
    pub fn expand(
        &self,
        plan: &mut Plan,
        flows: &mut Vec<Flow>,
        step: usize,
        devices: &[usize],
        admits: &mut dyn FnMut(&Flow) -> bool,
    ) -> Option<()> {
        let (definition, arguments) = (flows[step].clone(), plan.steps[step].arguments.clone());
        let (configurations, results) = (self.configurations.len(), Vec::new());
        let mut parts = Parts {
            plan,
            flows,
            definition,
            arguments,
            devices,
            configurations,
            results,
            admits,
            has_room: true,
        };
        match self.algorithm {
            Algorithm::Xgboost => boosting::expand(&mut parts, &self.configurations),
            Algorithm::Hmm => markov::expand(&mut parts, &self.configurations),
            algorithm => descent::expand(&mut parts, algorithm, &self.configurations),
        }

        let Parts { definition, results, has_room: true, .. } = parts else { return None };
        let whole = Builder::new(&definition, "", step);
        for (given, wire) in definition.returns.iter().zip(results) {
            let name = format!("{}#{}", definition.name, given.name);
            whole.give_back(&given.name, whole.parameter(&name, wire, Promise::default()));
        }
        (flows[step], plan.steps[step].arguments) = whole.finish();
        flows[step].is_internal = true;
        Some(())
    }
}

impl<'p> Parts<'p> {
    /// Adds the flow that all configurations share. `body` takes the definition's inputs.
    pub fn set_up<Ports>(&mut self, body: impl FnOnce(&Builder, &[Value]) -> Ports) -> Ports {
        let flow = self.builder("#setup");
        let inputs = self.definition.parameters.iter().zip(&self.arguments);
        let inputs: Vec<_> = inputs
            .map(|(parameter, &wire)| flow.parameter(&parameter.name, wire, Promise::default()))
            .collect();
        let ports = body(&flow, &inputs);
        self.add(flow, true);
        ports
    }

    /// Has `body` add the flows of each configuration, while there is room for them.
    pub fn chains(&mut self, configurations: &[Settings], body: impl Fn(Chain, &Settings)) {
        for (configuration, settings) in configurations.iter().enumerate() {
            if self.has_room {
                body(Chain { parts: self, configuration, round_flows: 0 }, settings);
            }
        }
    }

    fn builder(&self, suffix: &str) -> Builder {
        Builder::new(&self.definition, suffix, self.flows.len())
    }

    /// A flow that keeps the books is internal, so that no model's header is ever saturated.
    fn add(&mut self, builder: Builder, keeps_books: bool) -> &mut Step {
        let (flow, arguments) = builder.finish();
        self.has_room &= (self.admits)(&flow);
        let returns = flow.returns.iter().map(|given| given.name.clone()).collect();
        let step = Step { is_part: true, ..Step::new(flow.name.clone(), arguments, returns) };
        self.flows.push(Flow { is_internal: keeps_books, ..flow });
        self.plan.steps.push_mut(step)
    }
}

impl Chain<'_, '_> {
    fn device(&self) -> Option<usize> {
        self.parts.devices.iter().copied().cycle().nth(self.configuration)
    }

    /// Adds the flow that gives this configuration a start of its own.
    pub fn start<Ports>(&mut self, body: impl FnOnce(&Builder) -> Ports) -> Ports {
        let flow = self.parts.builder(&format!("#c{}#start", self.configuration));
        let ports = body(&flow);
        self.parts.add(flow, true);
        ports
    }

    /// Takes the `state` through `count` rounds, all compiled as one.
    pub fn repeat<const N: usize>(
        &mut self,
        state: [Port; N],
        count: i32,
        round: impl for<'b> Fn(&'b Builder, [Value<'b>; N]) -> [Value<'b>; N],
    ) -> [Port; N] {
        self.round_flow(state, 1, count, &round)
    }

    /// The same for rounds that are short. Each job sends the data again, so one for a device holds
    /// as many rounds as the `budget` of registers does.
    pub fn repeat_within<const N: usize>(
        &mut self,
        budget: i32,
        state: [Port; N],
        count: i32,
        round: impl for<'b> Fn(&'b Builder, [Value<'b>; N]) -> [Value<'b>; N],
    ) -> [Port; N] {
        if self.device().is_none() {
            return self.repeat(state, count, round);
        }
        let [one, two] = [1, 2].map(|rounds| {
            let trial = self.parts.builder("");
            unroll(&trial, state, rounds, &round);
            trial.registers() as i32
        });
        let most = (1 + (budget - one) / (two - one)).min(count).max(1);
        // A divisor of the count spares a second flow for the remainder.
        let divisor = (most / 2 + 1..=most).rev().find(|rounds| count % rounds == 0);
        let rounds = divisor.unwrap_or(most);
        let state = self.round_flow(state, rounds, count / rounds, &round);
        self.round_flow(state, count % rounds, 1, &round)
    }

    fn round_flow<const N: usize>(
        &mut self,
        state: [Port; N],
        rounds: i32,
        passes: i32,
        round: &impl for<'b> Fn(&'b Builder, [Value<'b>; N]) -> [Value<'b>; N],
    ) -> [Port; N] {
        if rounds == 0 || passes == 0 {
            return state;
        }
        let flow = self.parts.builder(&format!("#c{}#r{}", self.configuration, self.round_flows));
        self.round_flows += 1;
        let state = unroll(&flow, state, rounds, round);
        let device = self.device();
        let step = self.parts.add(flow, false);
        (step.passes, step.device) = (passes as u32, device);
        state
    }

    /// Adds the flow that packs the model and judges the fit.
    pub fn pack(self, body: impl for<'b> FnOnce(&'b Builder) -> Outcome<'b>) {
        let Chain { parts, configuration, .. } = self;
        let flow = parts.builder(&format!("#c{configuration}#pack"));
        let Outcome { model, loss, loss_before, faults } = body(&flow);
        let results = [model, loss, flow.scalar(2 * flow.places()), loss_before];
        let wanted = parts.definition.returns.len() / parts.configurations;
        let names = &parts.definition.returns[configuration * wanted..][..wanted];
        for (given, value) in names.iter().zip(results) {
            parts.results.push(flow.give_back(&given.name, value));
        }
        let subject = match parts.configurations {
            1 => format!("'{}'", parts.definition.name),
            _ => format!("'{}' for '{}'", parts.definition.name, names[0].name),
        };
        // One fault brings on the later ones, so only the first is told.
        let mut is_told = flow.vector(&[0]);
        for (position, (holds, words)) in faults.into_iter().enumerate() {
            let condition = flow.give_back(&format!("fault#{position}"), holds.above(is_told));
            parts.plan.alerts.push(Alert { condition, text: format!("{subject} {words}") });
            is_told = is_told.or(holds);
        }
        parts.add(flow, true);
    }
}

/// The state comes first among the parameters, which is where later passes put it.
fn unroll<const N: usize>(
    flow: &Builder,
    state: [Port; N],
    rounds: i32,
    round: &impl for<'b> Fn(&'b Builder, [Value<'b>; N]) -> [Value<'b>; N],
) -> [Port; N] {
    let values = (0..rounds).fold(state.map(|port| flow.take(port)), |state, _| round(flow, state));
    std::array::from_fn(|at| Port { wire: flow.give_back(state[at].name, values[at]), ..state[at] })
}
