//! Builds one flow, and the wires that feed it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use mnc_graph::{Flow, Node, NodeKind, Origin, Parameter, Promise, Return, Tensor, ValueId, Wire};
use mnc_ops::shape::UNKNOWN;
use mnc_ops::{Op, OpKind};

/// A length that depends on the data.
pub const ANY: i32 = UNKNOWN as i32;

/// A matrix that one flow hands to another. Its shape lets the reader compile to tighter code.
#[derive(Clone, Copy)]
pub struct Port {
    pub wire: Wire,
    pub name: &'static str,
    pub shape: [i32; 2],
}

#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub builder: &'b Builder,
    pub id: ValueId,
}

pub struct Builder {
    /// The position in the plan that the flow will have.
    step: usize,
    draft: RefCell<Draft>,
}

struct Draft {
    flow: Flow,
    /// The definition's name, which messages give to every value that has no other.
    definition: String,
    arguments: Vec<Wire>,
    known: HashMap<NodeKind, ValueId>,
}

impl Builder {
    /// `suffix` tells the flow from the others of its definition.
    pub fn new(definition: &Flow, suffix: &str, step: usize) -> Self {
        let flow = Flow {
            name: format!("{}{suffix}", definition.name),
            parameters: Vec::new(),
            nodes: Vec::new(),
            returns: Vec::new(),
            ..definition.clone()
        };
        let (definition, arguments, known) = (definition.name.clone(), Vec::new(), HashMap::new());
        Builder { step, draft: RefCell::new(Draft { flow, definition, arguments, known }) }
    }

    /// `quantres`.
    pub fn places(&self) -> i32 {
        self.draft.borrow().flow.scale.places as i32
    }

    /// The stored integer that stands for 1.
    pub fn unit(&self) -> i32 {
        self.draft.borrow().flow.scale.unit() as i32
    }

    /// The registers that it would take on an ABI v1 worker, which spreads a scalar over a tensor
    /// with two more ops.
    pub fn registers(&self) -> usize {
        let nodes = &self.draft.borrow().flow.nodes;
        let is_literal = |&&id: &&ValueId| matches!(nodes[id].kind, NodeKind::Literal(_));
        let spreading = nodes.iter().map(|node| node.operands().iter().filter(is_literal).count());
        nodes.len() + 2 * spreading.sum::<usize>()
    }

    pub fn parameter(&self, name: &str, wire: Wire, promise: Promise) -> Value<'_> {
        let mut draft = self.draft.borrow_mut();
        let position = draft.arguments.len();
        draft.arguments.push(wire);
        draft.flow.parameters.push(Parameter { name: name.to_owned(), promise });
        drop(draft);
        self.node(NodeKind::Parameter(position)).named(name)
    }

    pub fn take(&self, port: Port) -> Value<'_> {
        let taken = self.draft.borrow().arguments.iter().position(|&wire| wire == port.wire);
        if let Some(position) = taken {
            return self.node(NodeKind::Parameter(position));
        }
        // No hint can be meant for a name with this mark.
        let name = format!("{}#{}", self.draft.borrow().definition, port.name);
        let shape = Some(port.shape.map(i64::from).to_vec());
        self.parameter(&name, port.wire, Promise { shape, ..Promise::default() })
    }

    pub fn give_matrix(
        &self,
        name: &'static str,
        shape: [i32; 2],
        element: impl Fn(i32, i32) -> i32,
    ) -> Port {
        self.give(name, self.matrix(shape, element), shape)
    }

    pub fn give(&self, name: &'static str, value: Value, shape: [i32; 2]) -> Port {
        Port { wire: self.give_back(name, value), name, shape }
    }

    pub fn give_back(&self, name: &str, value: Value) -> Wire {
        let returns = &mut self.draft.borrow_mut().flow.returns;
        returns.push(Return { name: name.to_owned(), value: value.id });
        Wire::Return { step: self.step, position: returns.len() - 1 }
    }

    pub fn scalar(&self, value: i32) -> Value<'_> {
        self.node(NodeKind::Literal(Arc::new(Tensor::scalar(value))))
    }

    pub fn vector(&self, elements: &[i32]) -> Value<'_> {
        self.literal(&[elements.len() as i32], elements.to_vec())
    }

    pub fn matrix(&self, shape: [i32; 2], element: impl Fn(i32, i32) -> i32) -> Value<'_> {
        let [rows, columns] = shape;
        let elements = (0..rows * columns).map(|at| element(at / columns, at % columns));
        self.literal(&shape, elements.collect())
    }

    /// A matrix of one number, which takes no room in the program.
    pub fn full(&self, [rows, columns]: [i32; 2], element: i32) -> Value<'_> {
        self.apply(OpKind::Full, &[rows, columns, element].map(|given| self.scalar(given)))
    }

    fn literal(&self, shape: &[i32], elements: Vec<i32>) -> Value<'_> {
        let tensor = Tensor::new(shape.iter().copied().map(i64::from).collect(), elements);
        self.node(NodeKind::Literal(Arc::new(tensor.expect("the elements fill the shape"))))
    }

    pub fn apply(&self, op: impl Into<Op>, operands: &[Value]) -> Value<'_> {
        let operands = operands.iter().map(|operand| operand.id).collect();
        self.node(NodeKind::Apply { op: op.into(), operands })
    }

    /// Asking twice for one computation gives one value.
    fn node(&self, kind: NodeKind) -> Value<'_> {
        let Draft { flow, definition, known, .. } = &mut *self.draft.borrow_mut();
        let id = *known.entry(kind).or_insert_with_key(|kind| {
            let (binding, place) = (definition.clone(), flow.place.clone());
            let origin = Origin { binding, place, ..Origin::default() };
            flow.nodes.push(Node { kind: kind.clone(), origin });
            flow.nodes.len() - 1
        });
        Value { builder: self, id }
    }

    /// Drops what no return needs, and gives the flow with its arguments.
    pub fn finish(self) -> (Flow, Vec<Wire>) {
        let Draft { mut flow, arguments, .. } = self.draft.into_inner();
        let is_parameter = |node: &Node| matches!(node.kind, NodeKind::Parameter(_));
        let mut is_live: Vec<bool> = flow.nodes.iter().map(is_parameter).collect();
        flow.returns.iter().for_each(|given| is_live[given.value] = true);
        for (id, node) in flow.nodes.iter().enumerate().rev() {
            if is_live[id] {
                node.operands().iter().for_each(|&operand| is_live[operand] = true);
            }
        }
        let mut live: Vec<_> = std::mem::take(&mut flow.nodes).into_iter().enumerate().collect();
        live.retain(|&(id, _)| is_live[id]);
        live.sort_by_key(|(_, node)| !is_parameter(node));
        let mut renumbered = vec![0; is_live.len()];
        for (id, mut node) in live {
            if let NodeKind::Apply { operands, .. } = &mut node.kind {
                for operand in operands {
                    *operand = renumbered[*operand];
                    node.origin.operands.push(flow.nodes[*operand].origin.binding.clone());
                }
            }
            renumbered[id] = flow.nodes.len();
            flow.nodes.push(node);
        }
        flow.returns.iter_mut().for_each(|given| given.value = renumbered[given.value]);
        (flow, arguments)
    }
}

impl Value<'_> {
    /// Gives it the name that a refusal shows.
    pub fn named(self, name: &str) -> Self {
        let origin = &mut self.builder.draft.borrow_mut().flow.nodes[self.id].origin;
        (origin.binding, origin.is_bound) = (name.to_owned(), true);
        self
    }

    pub fn name(self) -> String {
        self.builder.draft.borrow().flow.nodes[self.id].origin.binding.clone()
    }
}
