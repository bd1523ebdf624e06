//! Drives what no job can hold: a loop's steps, and tensors of a rank above 4, which travel flat.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use mnc_bark_wire::travels;
use mnc_graph::loops::{Item, Loop};
use mnc_graph::{Failure, Flow, Node, NodeKind, Parameter, Return, Tensor, ValueId};
use mnc_ops::{Key, MAX_LIST, Op, OpKind, shape};

use crate::{Link, Source, Style, chain, sizing};

pub fn run(
    flow: &Flow,
    arguments: &[&Tensor],
    link: &mut Link,
    style: Style,
) -> Result<Vec<Tensor>, Failure> {
    let flow = sizing::settled(flow, arguments, |part| drive(part, arguments, link, style))?;
    drive(&flow, arguments, link, style)
}

fn drive(
    flow: &Flow,
    arguments: &[&Tensor],
    link: &mut Link,
    style: Style,
) -> Result<Vec<Tensor>, Failure> {
    let source = Source::for_arguments(flow, arguments)?;
    let (values, mut users) = (vec![None; flow.nodes.len()], vec![Vec::new(); flow.nodes.len()]);
    flow.ops().for_each(|(id, _, operands)| operands.iter().for_each(|&it| users[it].push(id)));
    flow.returns.iter().for_each(|result| users[result.value].push(usize::MAX));
    let mut stepper = Stepper { source, arguments, link, style, values, users };
    let needs_driving = flow.ops().any(|(_, op, _)| op.kind == OpKind::Scan);
    if !needs_driving && !(0..flow.nodes.len()).any(|id| stepper.is_flat(id)) {
        return chain::run(flow, arguments, stepper.link, style);
    }
    stepper.items(
        &flow.order().map_err(|(id, fault)| Failure::Internal(format!("value {id} {fault}")))?,
        0,
    )?;
    Ok(flow.returns.iter().map(|result| Tensor::clone(&stepper.value(result.value))).collect())
}

struct Stepper<'a> {
    source: Source<'a>,
    arguments: &'a [&'a Tensor],
    link: &'a mut Link,
    style: Style,
    values: Vec<Option<Arc<Tensor>>>,
    users: Vec<Vec<ValueId>>,
}

impl Stepper<'_> {
    /// `step` is that of the loop that they are in.
    fn items(&mut self, items: &[Item], step: usize) -> Result<(), Failure> {
        let mut pending = Vec::new();
        for item in items {
            let id = match item {
                Item::Value(id) => *id,
                Item::Loop(it) => {
                    self.send(&std::mem::take(&mut pending))?;
                    self.repeat(it)?;
                    continue;
                }
            };
            self.values[id] = Some(match &self.source.flow.nodes[id].kind {
                NodeKind::Parameter(position) => Arc::new(self.arguments[*position].clone()),
                NodeKind::Literal(tensor) => Arc::clone(tensor),
                NodeKind::Apply { op, operands } if op.kind == OpKind::ScanSlice => {
                    let size = shape::count(self.shape(id)) as usize;
                    Arc::new(Tensor::shaped(
                        self.shape(id),
                        self.value(operands[1]).data()[step * size..][..size].into(),
                    )?)
                }
                NodeKind::Apply { .. } => {
                    pending.push(id);
                    continue;
                }
            });
        }
        self.send(&pending)
    }

    fn repeat(&mut self, it: &Loop) -> Result<(), Failure> {
        for &state in &it.states {
            self.values[state] = Some(self.value(self.source.flow.nodes[state].operands()[1]));
        }
        let mut stacks = vec![Vec::new(); it.stacks.len()];
        for step in 0..self.shape(it.head)[0] as usize {
            self.items(&it.body, step)?;
            stacks
                .iter_mut()
                .zip(&it.stacks)
                .for_each(|(stack, &(_, id))| stack.extend(self.value(id).data()));
            for (state, next) in
                Vec::from_iter(it.updates.iter().map(|&(state, next)| (state, self.value(next))))
            {
                self.values[state] = Some(next);
            }
        }
        for (stack, &(id, _)) in stacks.into_iter().zip(&it.stacks) {
            self.values[id] = Some(Arc::new(Tensor::shaped(self.shape(id), stack)?));
        }
        it.lasts.iter().for_each(|&(id, state)| self.values[id] = Some(self.value(state)));
        Ok(())
    }

    /// Runs these ops as a flow of their own.
    fn send(&mut self, ops: &[ValueId]) -> Result<(), Failure> {
        let (whole, is_own) = (self.source.flow, |id: &ValueId| ops.binary_search(id).is_ok());
        let (name, place, (parameters, nodes, returns)) =
            (whole.name.clone(), whole.place.clone(), Default::default());
        let (mut piece, mut moved, mut arguments) = (
            Flow { name, place, parameters, nodes, returns, ..*whole },
            HashMap::new(),
            Vec::new(),
        );
        let add = |piece: &mut Flow, id: ValueId, kind| {
            piece.nodes.push(Node { kind, origin: whole.nodes[id].origin.clone() });
            piece.nodes.len() - 1
        };
        let reshape = |to: &[i64], operand| {
            let op = Op::from(OpKind::Reshape)
                .with_list(Key::Shape, &Vec::from_iter(to.iter().map(|&it| it as i32)));
            NodeKind::Apply { op, operands: vec![operand] }
        };
        let read = ops.iter().flat_map(|&id| whole.nodes[id].operands()).filter(|id| !is_own(id));
        for &id in BTreeSet::from_iter(read) {
            let value = self.value(id);
            let mut own =
                if matches!(whole.nodes[id].kind, NodeKind::Literal(_)) && !self.is_flat(id) {
                    add(&mut piece, id, NodeKind::Literal(value))
                } else {
                    piece.parameters.push(Parameter {
                        name: whole.nodes[id].origin.binding.clone(),
                        promise: Default::default(),
                    });
                    arguments.push(if self.is_flat(id) {
                        Arc::new(Tensor::shaped(&[value.data().len() as i64], value.data().into())?)
                    } else {
                        value
                    });
                    add(&mut piece, id, NodeKind::Parameter(arguments.len() - 1))
                };
            if self.is_flat(id) {
                own = add(&mut piece, id, reshape(self.shape(id), own));
            }
            moved.insert(id, own);
        }
        let mut wanted = Vec::new();
        for (id, op, operands) in whole.ops().filter(|(id, ..)| is_own(id)) {
            let own = add(
                &mut piece,
                id,
                NodeKind::Apply {
                    op: *op,
                    operands: operands.iter().map(|it| moved[it]).collect(),
                },
            );
            moved.insert(id, own);
            if !self.users[id].iter().all(is_own) {
                let value =
                    if self.is_flat(id) { add(&mut piece, id, reshape(&[-1], own)) } else { own };
                piece.returns.push(Return { name: whole.nodes[id].origin.binding.clone(), value });
                wanted.push(id);
            }
        }
        let found = chain::run(
            &piece,
            &Vec::from_iter(arguments.iter().map(|it| &**it)),
            self.link,
            self.style,
        )?;
        for (id, tensor) in wanted.into_iter().zip(found) {
            self.values[id] = Some(Arc::new(tensor.reshaped(self.shape(id))?));
        }
        Ok(())
    }

    fn is_flat(&self, id: ValueId) -> bool {
        let shape = self.shape(id);
        !travels(shape) && !shape.contains(&0) && shape.len() <= MAX_LIST
    }

    fn shape(&self, id: ValueId) -> &[i64] {
        self.source.shape(id).unwrap_or_default()
    }

    fn value(&self, id: ValueId) -> Arc<Tensor> {
        self.values[id].clone().expect("operands are computed first")
    }
}
