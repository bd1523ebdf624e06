//! Visits a flow's nodes in order, and keeps each value for as long as it is needed.

use std::borrow::Cow;

use mnc_graph::loops::{Item, Loop};
use mnc_graph::{Failure, Flow, NodeKind, Overflow, Tensor, ValueId};
use mnc_ops::{Family, OpKind, shape};

use crate::Options;
use crate::apply::{self, apply, refusal};
use crate::elements::{Fault, try_collect, try_reserve};

/// Gives the flow's returns, in order.
pub fn evaluate(
    flow: &Flow,
    arguments: &[&Tensor],
    options: Options,
) -> Result<Vec<Tensor>, Failure> {
    let returned: Vec<_> = flow.returns.iter().map(|returned| returned.value).collect();
    walk(flow, arguments, options, &returned)
}

/// Gives the value of every node. One within a loop is that of the last step, or else empty.
pub fn trace(flow: &Flow, arguments: &[&Tensor], options: Options) -> Result<Vec<Tensor>, Failure> {
    walk(flow, arguments, options, &Vec::from_iter(0..flow.nodes.len()))
}

fn walk(
    flow: &Flow,
    arguments: &[&Tensor],
    options: Options,
    wanted: &[ValueId],
) -> Result<Vec<Tensor>, Failure> {
    if arguments.len() != flow.parameters.len() {
        let (name, taken, given) = (&flow.name, flow.parameters.len(), arguments.len());
        return Err(Failure::Internal(format!("'{name}' takes {taken} values, not {given}")));
    }
    let items =
        flow.order().map_err(|(id, fault)| Failure::Internal(format!("value {id} {fault}")))?;
    let mut uses_left = vec![0; flow.nodes.len()];
    flow.nodes
        .iter()
        .flat_map(|node| node.operands())
        .chain(wanted)
        .for_each(|&id| uses_left[id] += 1);
    let (values, overflow) = (vec![None; flow.nodes.len()], flow.overflow(options.overflow));
    let mut walk = Walk { flow, arguments, overflow, values, shapes: Vec::new(), open: Vec::new() };
    let mut released = 0;
    for item in &items {
        (walk.shapes.len()..=item.end()).try_for_each(|id| walk.add_shape(id))?;
        walk.compute(item, 0)?;
        // While a loop is open, its steps have yet to read their operands.
        if let Item::Loop(Loop { head, .. }) = item {
            walk.open.retain(|open| open < head);
        }
        let end = walk.open.first().copied().unwrap_or(item.end() + 1);
        for &operand in flow.nodes[released..end].iter().flat_map(|node| node.operands()) {
            uses_left[operand] -= 1;
            walk.values[operand].take_if(|_| options.reuse_buffers && uses_left[operand] == 0);
        }
        released = end;
    }
    let hand_over = |&id: &ValueId| {
        uses_left[id] -= 1;
        let value = &mut walk.values[id];
        match (value.take_if(|it| uses_left[id] == 0 && matches!(it, Cow::Owned(_))), value) {
            (Some(value), _) => Ok(value.into_owned()),
            (None, Some(value)) => copy(value, &flow.nodes[id].origin.binding),
            (None, None) => Tensor::shaped(&[0], Vec::new()),
        }
    };
    wanted.iter().map(hand_over).collect()
}

struct Walk<'a> {
    flow: &'a Flow,
    arguments: &'a [&'a Tensor],
    overflow: Overflow,
    values: Vec<Option<Cow<'a, Tensor>>>,
    shapes: Vec<Vec<i64>>,
    /// The loops that have a shape and have yet to run.
    open: Vec<ValueId>,
}

impl Walk<'_> {
    fn add_shape(&mut self, id: ValueId) -> Result<(), Failure> {
        let shape = match &self.flow.nodes[id].kind {
            NodeKind::Parameter(position) => self.arguments[*position].shape().to_vec(),
            NodeKind::Literal(tensor) => tensor.shape().to_vec(),
            // Only computing it tells.
            NodeKind::Apply { op, .. } if matches!(op.kind.family(), Family::Service(_)) => {
                Vec::new()
            }
            NodeKind::Apply { op, operands } => {
                self.open.extend((op.kind == OpKind::Scan).then_some(id));
                let size = |at: usize| self.value(operands[at]).data().first().copied();
                apply::shape(op, &self.shapes_of(operands), size)
                    .map_err(|it| self.refusal(id, it))?
            }
        };
        self.shapes.push(shape);
        Ok(())
    }

    /// `step` is that of the loop that the item is in.
    fn compute(&mut self, item: &Item, step: usize) -> Result<(), Failure> {
        let id = match item {
            Item::Value(id) => *id,
            Item::Loop(it) => return self.repeat(it),
        };
        let node = &self.flow.nodes[id];
        let value = match &node.kind {
            NodeKind::Parameter(position) => Cow::Borrowed(self.arguments[*position]),
            NodeKind::Literal(tensor) => Cow::Borrowed(&**tensor),
            NodeKind::Apply { op, operands } => Cow::Owned(if op.kind == OpKind::ScanSlice {
                let size = shape::count(&self.shapes[id]) as usize;
                Tensor::shaped(
                    &self.shapes[id],
                    self.value(operands[1]).data()[step * size..][..size].into(),
                )?
            } else if op.kind == OpKind::Dim {
                let lengths = &self.shapes[operands[0]];
                Tensor::scalar(lengths[shape::axis(op, lengths.len())] as i32)
            } else {
                let tensors = Vec::from_iter(operands.iter().map(|&id| self.value(id)));
                apply(op, &tensors, self.flow.scale, self.overflow, node.origin.site())?
            }),
        };
        value.shape().clone_into(&mut self.shapes[id]);
        self.values[id] = Some(value);
        Ok(())
    }

    /// It needs only a shape, so it may ask about a value of a loop that has yet to run.
    fn repeat(&mut self, it: &Loop) -> Result<(), Failure> {
        for &state in &it.states {
            self.values[state] = self.values[self.flow.nodes[state].operands()[1]].clone();
        }
        let room = |&(id, _): &(ValueId, _)| {
            try_reserve(shape::count(&self.shapes[id]) as usize).map_err(|it| self.refusal(id, it))
        };
        let mut stacks = it.stacks.iter().map(room).collect::<Result<Vec<Vec<i32>>, _>>()?;
        for step in 0..self.shapes[it.head][0] as usize {
            it.body.iter().try_for_each(|item| self.compute(item, step))?;
            for (stack, &(_, value)) in stacks.iter_mut().zip(&it.stacks) {
                stack.extend(self.value(value).data());
            }
            let next =
                Vec::from_iter(it.updates.iter().map(|&(_, next)| self.values[next].clone()));
            it.updates.iter().zip(next).for_each(|(&(state, _), next)| self.values[state] = next);
        }
        for (stack, &(id, _)) in stacks.into_iter().zip(&it.stacks) {
            self.values[id] = Some(Cow::Owned(Tensor::shaped(&self.shapes[id], stack)?));
        }
        it.lasts.iter().for_each(|&(id, state)| self.values[id] = self.values[state].clone());
        Ok(())
    }

    fn value(&self, id: ValueId) -> &Tensor {
        self.values[id].as_deref().expect("a value is kept until its last use")
    }

    fn shapes_of(&self, ids: &[ValueId]) -> Vec<&[i64]> {
        ids.iter().map(|&id| &self.shapes[id][..]).collect()
    }

    fn refusal(&self, id: ValueId, fault: Fault) -> Failure {
        let node = &self.flow.nodes[id];
        let NodeKind::Apply { op, operands } = &node.kind else {
            unreachable!("only an op refuses")
        };
        refusal(op, &self.shapes_of(operands), node.origin.site(), fault)
    }
}

/// Unlike `clone`, survives a lack of memory.
fn copy(tensor: &Tensor, name: &str) -> Result<Tensor, Failure> {
    let data = try_collect(tensor.data().iter().copied()).ok();
    data.and_then(|data| Tensor::new(tensor.shape().to_vec(), data)).ok_or_else(|| {
        let elements = tensor.data().len();
        Failure::Refused(format!("cannot return '{name}': out of memory for {elements} elements"))
    })
}
