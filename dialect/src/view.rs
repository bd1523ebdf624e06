//! A flow's operations as numbered, typed values. Editing the view edits the IR.

use std::collections::HashMap;
use std::iter;

use melior::Context;
use melior::ir::attribute::{
    ArrayAttribute, DenseElementsAttribute, DenseI64ArrayAttribute, IntegerAttribute,
};
use melior::ir::operation::OperationLike;
use melior::ir::{
    Block, BlockLike, BlockRef, Module, Operation, OperationRef, Region, RegionLike, Value,
    ValueLike,
};
use mnc_graph::{Origin, Place, ValueId};
use mnc_ops::shape::{self, UNKNOWN};
use mnc_ops::{Op, OpKind};

use crate::{build, ffi, origin, types};

/// What a flow does with a result element that does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Wrap,
    Trap,
    Saturate(i32, i32),
}

#[derive(Clone, Copy, Debug)]
pub enum Elements<'c> {
    All(i32),
    Each(&'c [i32]),
}

#[derive(Clone, Copy, Debug)]
pub enum Kind<'c> {
    Parameter { range: Option<(i32, i32)> },
    Constant(Elements<'c>),
    Apply(Op),
}

pub struct Node<'c> {
    pub operation: OperationRef<'c, 'c>,
    pub kind: Kind<'c>,
    pub operands: Vec<ValueId>,
    /// One entry for each use, returns aside.
    pub users: Vec<ValueId>,
    /// `None` if not even the rank is known.
    pub shape: Option<Vec<i64>>,
    /// The last op of the `maned.fused` that this op stands in.
    pub fused_into: Option<ValueId>,
}

impl<'c> Node<'c> {
    pub fn op(&self) -> Option<&Op> {
        if let Kind::Apply(op) = &self.kind { Some(op) } else { None }
    }

    pub fn is(&self, kind: OpKind) -> bool {
        self.op().is_some_and(|op| op.kind == kind)
    }

    /// The shape, if all of it is known.
    pub fn fixed_shape(&self) -> Option<&[i64]> {
        self.shape.as_deref().filter(|shape| !shape.contains(&UNKNOWN))
    }

    pub fn fixed_count(&self) -> Option<i64> {
        self.fixed_shape().map(shape::count)
    }

    /// The length of an axis, if it is known.
    pub fn length(&self, axis: usize) -> Option<i64> {
        self.shape.as_ref()?.get(axis).copied().filter(|&length| length != UNKNOWN)
    }

    /// The elements of a constant.
    pub fn elements(&self) -> Option<Vec<i32>> {
        match self.kind {
            Kind::Constant(Elements::All(value)) => Some(vec![value; self.fixed_count()? as usize]),
            Kind::Constant(Elements::Each(values)) => Some(values.to_vec()),
            _ => None,
        }
    }

    /// The element of a constant that has just one.
    pub fn only_element(&self) -> Option<i32> {
        (self.fixed_count()? == 1).then(|| self.elements())??.first().copied()
    }

    pub fn origin(&self) -> Origin {
        let mut origin = origin::read(self.operation.location());
        if let Ok(label) = self.operation.attribute("label") {
            origin.binding = ffi::text(label).into();
        }
        origin
    }

    fn value(&self) -> Value<'c, 'c> {
        self.operation.result(0).expect("every node has one result").into()
    }
}

/// Made only from verified IR. Nodes are in the order of the IR until one is inserted.
pub struct FlowView<'c> {
    pub context: &'c Context,
    pub operation: OperationRef<'c, 'c>,
    pub name: &'c str,
    /// The stored integer that stands for 1.
    pub unit: i64,
    pub mode: Mode,
    pub is_internal: bool,
    pub nodes: Vec<Node<'c>>,
    pub returns: Vec<(&'c str, ValueId)>,
}

impl<'c> FlowView<'c> {
    pub fn all(context: &'c Context, module: &'c Module<'c>) -> Vec<Self> {
        operations(module.body())
            .filter(|&operation| mnemonic_is(operation, "flow"))
            .map(|operation| FlowView::of(context, operation))
            .collect()
    }

    fn of(context: &'c Context, operation: OperationRef<'c, 'c>) -> Self {
        let mode = match bounds(operation, "saturate") {
            Some((low, high)) => Mode::Saturate(low, high),
            None if operation.has_attribute("trap") => Mode::Trap,
            None => Mode::Wrap,
        };
        let mut view = FlowView {
            context,
            operation,
            name: operation.attribute("sym_name").map_or("", ffi::text),
            unit: 10_i64.pow(integer(operation, "quantres").unwrap_or(0) as u32),
            mode,
            is_internal: operation.has_attribute("internal"),
            nodes: Vec::new(),
            returns: Vec::new(),
        };
        view.read(operation, &mut HashMap::new());
        view
    }

    fn read(
        &mut self,
        parent: OperationRef<'c, 'c>,
        ids: &mut HashMap<*const std::ffi::c_void, ValueId>,
    ) {
        for operation in body(parent).into_iter().flat_map(operations) {
            let operands: Vec<_> =
                operation.operands().map(|value| ids[&ffi::address(value)]).collect();
            // Asking melior for a result that is not there prints the whole flow into an error.
            let Some(result) = operation.results().next() else {
                let labels = operation.attribute("labels").and_then(ArrayAttribute::try_from);
                if let Ok(labels) = labels {
                    let label = |position| labels.element(position).map_or("", ffi::text);
                    self.returns = (0..).map(label).zip(operands).collect();
                }
                continue;
            };
            if mnemonic_is(operation, "fused") {
                let first = self.nodes.len();
                self.read(operation, ids);
                let last = self.nodes.len() - 1;
                self.nodes[first..].iter_mut().for_each(|node| node.fused_into = Some(last));
            } else {
                self.push(operation, operands);
            }
            ids.insert(ffi::address(result.into()), self.nodes.len() - 1);
        }
    }

    fn push(&mut self, operation: OperationRef<'c, 'c>, operands: Vec<ValueId>) -> ValueId {
        let id = self.nodes.len();
        let value = operation.attribute("value").and_then(DenseElementsAttribute::try_from);
        let kind = match (language_op(operation), value) {
            (Some(op), _) => Kind::Apply(op),
            (None, Ok(value)) if mnemonic_is(operation, "constant") => {
                Kind::Constant(ffi::elements(value))
            }
            _ => Kind::Parameter { range: bounds(operation, "range") },
        };
        operands.iter().for_each(|&operand| self.nodes[operand].users.push(id));
        let shape = operation.result(0).ok().and_then(|result| types::shape_of(result.r#type()));
        self.nodes.push(Node {
            operation,
            kind,
            operands,
            users: Vec::new(),
            shape,
            fused_into: None,
        });
        id
    }

    pub fn place(&self) -> Place {
        origin::read(self.operation.location()).place
    }

    pub fn parameter_count(&self) -> usize {
        self.nodes.iter().take_while(|node| matches!(node.kind, Kind::Parameter { .. })).count()
    }

    pub fn is_returned(&self, id: ValueId) -> bool {
        self.returns.iter().any(|&(_, returned)| returned == id)
    }

    pub fn operand(&self, id: ValueId, position: usize) -> &Node<'c> {
        &self.nodes[self.nodes[id].operands[position]]
    }

    /// The shapes of an op's operands, if all of each is known.
    pub fn fixed_operand_shapes(&self, id: ValueId) -> Option<Vec<&[i64]>> {
        self.nodes[id].operands.iter().map(|&operand| self.nodes[operand].fixed_shape()).collect()
    }

    pub fn has_fused_ops(&self) -> bool {
        self.nodes.iter().any(|node| node.fused_into.is_some())
    }

    pub fn set_shape(&mut self, id: ValueId, shape: Vec<i64>) {
        self.nodes[id].value().set_type(types::tensor(self.context, Some(&shape)));
        self.nodes[id].shape = Some(shape);
    }

    pub fn set_bounds(&self, id: ValueId, name: &str, bounds: (i32, i32)) {
        ffi::set_attribute(self.nodes[id].operation, name, build::bounds(self.context, bounds));
    }

    /// Makes the users of one value use another. The old op stays until dead code is removed.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        ffi::replace_all_uses(self.nodes[old].value(), self.nodes[new].value());
        let users = std::mem::take(&mut self.nodes[old].users);
        let redirect = |id: &mut ValueId| *id = if *id == old { new } else { *id };
        users.iter().for_each(|&user| self.nodes[user].operands.iter_mut().for_each(redirect));
        self.returns.iter_mut().for_each(|(_, returned)| redirect(returned));
        self.nodes[new].users.extend(users);
    }

    /// Adds a constant before `anchor`, with its origin.
    pub fn insert_constant(&mut self, anchor: ValueId, shape: &[i64], data: &[i32]) -> ValueId {
        let location = self.nodes[anchor].operation.location();
        let operation = self.insert(anchor, build::constant(self.context, location, shape, data));
        self.push(operation, Vec::new())
    }

    /// Adds an op before `anchor`.
    pub fn insert_op(
        &mut self,
        anchor: ValueId,
        op: &Op,
        operands: Vec<ValueId>,
        shape: &[i64],
        origin: &Origin,
    ) -> ValueId {
        let values: Vec<_> = operands.iter().map(|&operand| self.nodes[operand].value()).collect();
        let location = origin::location(self.context, origin);
        let operation = build::apply(self.context, location, op, &values, Some(shape));
        let operation = self.insert(anchor, operation);
        self.push(operation, operands)
    }

    /// Wraps each group in a `maned.fused`. A group lists its ops in order, and all but the
    /// last are used only within it.
    pub fn fuse(self, groups: &[Vec<ValueId>]) {
        for group in groups {
            let Some(&last) = group.last() else { continue };
            let (result, location) =
                (self.nodes[last].value(), self.nodes[last].operation.location());
            let region = Region::new();
            let block = region.append_block(Block::new(&[]));
            let fused = build::operation(self.context, "fused", location, &[], |op| {
                op.add_results(&[result.r#type()]).add_regions([region])
            });
            let fused = self.insert(last, fused);
            ffi::replace_all_uses(result, fused.result(0).expect("it was built with one").into());
            let end = build::operation(self.context, "yield", location, &[], |op| {
                op.add_operands(&[result])
            });
            let end = block.append_operation(end);
            group.iter().for_each(|&member| ffi::move_before(self.nodes[member].operation, end));
        }
    }

    fn insert(&self, anchor: ValueId, operation: Operation<'c>) -> OperationRef<'c, 'c> {
        let anchor = self.nodes[anchor].operation;
        anchor.block().expect("a node is in its flow").insert_operation_before(anchor, operation)
    }
}

/// The op of the language that an operation stands for.
pub(crate) fn language_op(operation: OperationRef) -> Option<Op> {
    let name = operation.name();
    let mnemonic = name.as_string_ref().as_str().ok()?.strip_prefix("maned.")?;
    let kind = *OpKind::ALL.iter().find(|kind| kind.name() == mnemonic)?;
    let given = kind.keys().iter().filter_map(|&key| Some((key, integer(operation, key.name())?)));
    Some(given.fold(kind.into(), |op: Op, (key, value)| op.with(key, value)))
}

fn mnemonic_is(operation: OperationRef, mnemonic: &str) -> bool {
    operation
        .name()
        .as_string_ref()
        .as_str()
        .is_ok_and(|name| name.strip_prefix("maned.") == Some(mnemonic))
}

fn integer(operation: OperationRef, name: &str) -> Option<i64> {
    Some(IntegerAttribute::try_from(operation.attribute(name).ok()?).ok()?.value())
}

fn bounds(operation: OperationRef, name: &str) -> Option<(i32, i32)> {
    let array = DenseI64ArrayAttribute::try_from(operation.attribute(name).ok()?).ok()?;
    Some((array.element(0).ok()? as i32, array.element(1).ok()? as i32))
}

fn body<'c>(operation: OperationRef<'c, 'c>) -> Option<BlockRef<'c, 'c>> {
    operation.first_region()?.first_block()
}

fn operations<'c>(block: BlockRef<'c, 'c>) -> impl Iterator<Item = OperationRef<'c, 'c>> {
    iter::successors(block.first_operation(), |operation| operation.next_in_block())
}
