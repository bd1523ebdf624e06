//! Cuts a flow into parts where `@device` on its statements changes the place.

use std::collections::{BTreeSet, HashMap};

use crate::{Flow, Node, NodeKind, Origin, Parameter, Program, Return, Step, ValueId, Wire};

/// Neighbouring ops that run in one place.
struct Run {
    device: Option<usize>,
    ops: Vec<ValueId>,
}

impl Program {
    /// Makes a part of each run of ops that has one place, so that only whole steps are routed.
    /// The flow's own step keeps the ops after the last routed one, and gives the returns.
    pub fn cut_at_devices(&mut self) {
        for step in 0..self.flows.len() {
            let (flow, device) = (&self.flows[step], self.plan.steps[step].device);
            let mut runs: Vec<Run> = Vec::new();
            for (id, ..) in flow.ops() {
                let device = flow.nodes[id].origin.device.or(device);
                match runs.last_mut() {
                    Some(run) if run.device == device => run.ops.push(id),
                    _ => runs.push(Run { device, ops: vec![id] }),
                }
            }
            match &runs[..] {
                [] => {}
                [only] => self.plan.steps[step].device = only.device,
                _ => self.cut(step, runs),
            }
        }
    }

    fn cut(&mut self, step: usize, mut runs: Vec<Run>) {
        let whole = self.flows[step].clone();
        let mut wires: HashMap<ValueId, Wire> = HashMap::new();
        let mut last_use = vec![0; whole.nodes.len()];
        for (id, node) in whole.nodes.iter().enumerate() {
            if let NodeKind::Parameter(position) = node.kind {
                wires.insert(id, self.plan.steps[step].arguments[position]);
            }
            node.operands().iter().for_each(|&operand| last_use[operand] = id);
        }
        whole.returns.iter().for_each(|result| last_use[result.value] = usize::MAX);

        let tail = runs.pop_if(|run| run.device.is_none()).map_or(Vec::new(), |run| run.ops);
        for (number, Run { device, ops }) in (1..).zip(runs) {
            let is_needed_later = |&&id: &&ValueId| Some(&last_use[id]) > ops.last();
            let result = |&value: &ValueId| Return {
                name: whole.nodes[value].origin.binding.clone(),
                value,
            };
            let returns: Vec<_> = ops.iter().filter(is_needed_later).map(result).collect();
            let (flow, arguments) = piece(&whole, &ops, &returns, &wires);
            for (position, result) in returns.iter().enumerate() {
                wires.insert(result.value, Wire::Return { step: self.flows.len(), position });
            }
            let name = format!("{}#{number}", whole.name);
            let returns = returns.into_iter().map(|result| result.name).collect();
            let part = Step::new(name.clone(), arguments, returns);
            self.plan.steps.push(Step { is_part: true, device, ..part });
            self.flows.push(Flow { name, ..flow });
        }
        let (flow, arguments) = piece(&whole, &tail, &whole.returns, &wires);
        (self.plan.steps[step].arguments, self.plan.steps[step].device) = (arguments, None);
        self.flows[step] = flow;
    }
}

/// A flow of these ops, whose parameters are the values that they read from elsewhere.
fn piece(
    whole: &Flow,
    ops: &[ValueId],
    returns: &[Return],
    wires: &HashMap<ValueId, Wire>,
) -> (Flow, Vec<Wire>) {
    let operands = ops.iter().flat_map(|&id| whole.nodes[id].operands());
    let values = operands.chain(ops).chain(returns.iter().map(|result| &result.value));
    let values = Vec::from_iter(BTreeSet::from_iter(values.copied()));
    let renumbered = |id: ValueId| values.partition_point(|&earlier| earlier < id);
    let (mut parameters, mut arguments, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &values {
        let Node { kind, origin } = &whole.nodes[id];
        let kind = match (kind, wires.get(&id)) {
            (NodeKind::Apply { op, operands }, None) => NodeKind::Apply {
                op: *op,
                operands: operands.iter().copied().map(renumbered).collect(),
            },
            (literal, None) => literal.clone(),
            (kind, Some(&wire)) => {
                arguments.push(wire);
                parameters.push(match kind {
                    NodeKind::Parameter(position) => whole.parameters[*position].clone(),
                    _ => Parameter { name: origin.binding.clone(), promise: Default::default() },
                });
                NodeKind::Parameter(parameters.len() - 1)
            }
        };
        nodes.push(Node { kind, origin: Origin { device: None, ..origin.clone() } });
    }
    let result =
        |result: &Return| Return { name: result.name.clone(), value: renumbered(result.value) };
    let (name, place, returns) =
        (whole.name.clone(), whole.place.clone(), returns.iter().map(result));
    (Flow { name, place, parameters, nodes, returns: returns.collect(), ..*whole }, arguments)
}
