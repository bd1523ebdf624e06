//! A flow with what is known of its shapes, and the reasons why no job can hold it.

use std::collections::HashMap;
use std::fmt::Display;

use mnc_bark_wire::travels;
use mnc_graph::{Failure, Flow, NodeKind, Tensor, ValueId};
use mnc_ops::shape::{self, Shown, UNKNOWN};
use mnc_ops::{Cause, Family, Op, OpKind, Refusal};

pub struct Source<'a> {
    pub flow: &'a Flow,
    /// A value of unknown rank is taken for a tensor, as Maned takes it.
    shapes: Vec<Option<Vec<i64>>>,
    /// For each value, the first that is sure to have the same shape.
    alike: Vec<ValueId>,
}

/// Refuses the first op that no worker has.
pub fn check_ops(flow: &Flow) -> Result<(), Failure> {
    let stranded = flow.ops().find(|(_, op, _)| op.kind.opcode().is_none());
    stranded.map_or(Ok(()), |(id, ..)| Err(unsendable(flow, id, "no worker has this op")))
}

pub fn unsendable(flow: &Flow, id: ValueId, reason: impl Display) -> Failure {
    let node = &flow.nodes[id];
    let subject = match &node.kind {
        NodeKind::Apply { op, .. } => op.kind.name().to_owned(),
        NodeKind::Literal(_) => "the constant".to_owned(),
        NodeKind::Parameter(position) => format!("'{}'", flow.parameters[*position].name),
    };
    let place = &node.origin.place;
    Failure::Unsupported(format!(
        "flow '{}': {subject} on line {} cannot go to a worker: {reason}\n{}",
        flow.name, place.line, place.excerpt
    ))
}

impl<'a> Source<'a> {
    pub fn new(flow: &'a Flow, shapes: Vec<Option<Vec<i64>>>) -> Result<Self, Failure> {
        check_ops(flow)?;
        let mut source = Source { flow, shapes, alike: Vec::new() };
        let mut first_of_shape = HashMap::new();
        for (id, node) in flow.nodes.iter().enumerate() {
            let keeps_shape = |op: &Op| {
                matches!(op.kind.family(), Family::Elementwise(_) | Family::Normalization(_))
                    && op.kind != OpKind::ScalarMul
            };
            let alike = match (source.fixed_shape(id), &node.kind) {
                (Some(shape), _) => *first_of_shape.entry(shape.to_vec()).or_insert(id),
                (None, NodeKind::Apply { op, operands }) if keeps_shape(op) => {
                    let tensor = operands.iter().find(|&&operand| !source.is_scalar(operand));
                    tensor.map_or(id, |&operand| source.alike[operand])
                }
                (None, _) => id,
            };
            source.alike.push(alike);
        }
        Ok(source)
    }

    /// Refuses operands that do not fit just as a local run would, before anything is sent.
    pub fn for_arguments(flow: &'a Flow, arguments: &[&Tensor]) -> Result<Self, Failure> {
        check_ops(flow)?;
        let mut shapes: Vec<Vec<i64>> = Vec::new();
        for node in &flow.nodes {
            shapes.push(match &node.kind {
                NodeKind::Parameter(position) => arguments[*position].shape().to_vec(),
                NodeKind::Literal(tensor) => tensor.shape().to_vec(),
                NodeKind::Apply { op, operands } => {
                    let operands: Vec<_> = operands.iter().map(|&id| &shapes[id][..]).collect();
                    let mut buffer = vec![0; shape::rank_bound(&operands)];
                    let refusal = |error| {
                        let (site, cause) = (node.origin.site(), Cause::Shape(error, &operands));
                        Failure::Refused(Refusal { kind: op.kind, site, cause }.to_string())
                    };
                    shape::infer(op, &operands, [None; 2], &mut buffer).map_err(refusal)?.to_vec()
                }
            });
        }
        Source::new(flow, shapes.into_iter().map(Some).collect())
    }

    pub fn shape(&self, id: ValueId) -> Option<&[i64]> {
        self.shapes[id].as_deref()
    }

    pub fn fixed_shape(&self, id: ValueId) -> Option<&[i64]> {
        self.shape(id).filter(|shape| !shape.contains(&UNKNOWN))
    }

    pub fn is_scalar(&self, id: ValueId) -> bool {
        self.shape(id) == Some(&[])
    }

    pub(crate) fn first_alike(&self, id: ValueId) -> ValueId {
        self.alike[id]
    }

    pub(crate) fn check_travels(&self, id: ValueId) -> Result<(), Failure> {
        let Some(shape) = self.shape(id).filter(|shape| !travels(shape)) else { return Ok(()) };
        let rule = "a job carries only tensors with elements and a rank of at most 4";
        Err(unsendable(self.flow, id, format_args!("its shape is {}, and {rule}", Shown(shape))))
    }

    /// A value of a reply, with the rank 0 that no reply can carry.
    pub(crate) fn restore(&self, id: ValueId, found: Tensor) -> Result<Tensor, String> {
        match self.fixed_shape(id) {
            Some([]) if found.shape() == [1] => Ok(Tensor::scalar(found.data()[0])),
            Some(shape) if shape != found.shape() => Err(format!(
                "the reply gives '{}' the shape {}, where it must be {}",
                self.flow.nodes[id].origin.binding,
                Shown(found.shape()),
                Shown(shape)
            )),
            _ => Ok(found),
        }
    }
}
