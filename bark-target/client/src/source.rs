//! A flow with what is known of its shapes, and the reasons why no job can hold it.

use std::collections::HashMap;
use std::fmt::Display;

use mnc_bark_wire::travels;
use mnc_graph::{Failure, Flow, NodeKind, Tensor, ValueId};
use mnc_ops::shape::{self, ShapeError, Shown, UNKNOWN};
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
    let stranded = flow.ops().find(|(_, op, _)| {
        op.kind.opcode().is_none() && !matches!(op.kind.family(), Family::Loop(_))
    });
    stranded.map_or(Ok(()), |(id, ..)| Err(unsendable(flow, id, "no worker has this op")))
}

pub fn unsendable(flow: &Flow, id: ValueId, reason: impl Display) -> Failure {
    let node = &flow.nodes[id];
    let subject = match &node.kind {
        NodeKind::Apply { op, .. } => op.kind.label().to_owned(),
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
        let given = |id: ValueId| match &flow.nodes[id].kind {
            NodeKind::Parameter(position) => Some(arguments[*position]),
            NodeKind::Literal(tensor) => Some(&**tensor),
            NodeKind::Apply { .. } => None,
        };
        let mut shapes: Vec<Option<Vec<i64>>> = Vec::new();
        for (id, node) in flow.nodes.iter().enumerate() {
            let known: Option<Vec<_>> =
                node.operands().iter().map(|&id| shapes[id].as_deref()).collect();
            let (NodeKind::Apply { op, operands }, Some(known)) = (&node.kind, known) else {
                shapes.push(given(id).map(|tensor| tensor.shape().to_vec()));
                continue;
            };
            let size =
                |at| given(*operands[..op.kind.size_operands()].get(at)?)?.data().first().copied();
            let mut buffer = vec![0; shape::rank_bound(&known)];
            shapes.push(match shape::infer(op, &known, [0, 1].map(size), &mut buffer) {
                Ok(shape) => Some(shape.to_vec()),
                Err(ShapeError::Undecided) => None,
                Err(error) => {
                    let (site, cause) = (node.origin.site(), Cause::Shape(error, &known));
                    return Err(Failure::Refused(
                        Refusal { kind: op.kind, site, cause }.to_string(),
                    ));
                }
            });
        }
        Source::new(flow, shapes)
    }

    /// An operand that gives the op a size, and that another op computes.
    pub(crate) fn computed_size(&self, op: &Op, operands: &[ValueId]) -> Option<ValueId> {
        let is_computed =
            |&id: &ValueId| matches!(self.flow.nodes[id].kind, NodeKind::Apply { .. });
        operands[..op.kind.size_operands()].iter().copied().find(is_computed)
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

    /// Refuses an input that no job can carry, and a return that no reply can.
    pub(crate) fn check_ends_travel(&self) -> Result<(), Failure> {
        let returns = self.flow.returns.iter().map(|result| result.value);
        (0..self.flow.parameters.len()).chain(returns).try_for_each(|id| self.check_travels(id))
    }

    /// Refuses an op that no job can hold, or that only a current worker of mnc's own takes so.
    pub(crate) fn check_op(
        &self,
        id: ValueId,
        op: &Op,
        operands: &[ValueId],
        is_current: bool,
    ) -> Result<(), Failure> {
        let shapes = Vec::from_iter(
            operands.iter().filter_map(|&it| self.shape(it)).filter(|it| !it.is_empty()),
        );
        let has_rank_above = |most: usize| shapes.first().is_some_and(|shape| shape.len() > most);
        let lack = match op.kind.family() {
            Family::Loop(_) => {
                return Err(unsendable(
                    self.flow,
                    id,
                    "a job has no loop; `mnc run` drives one from here",
                ));
            }
            _ if self.computed_size(op, operands).is_some() => {
                let reason = "a job cannot compute a size; `mnc run` does that in a job before";
                return Err(unsendable(self.flow, id, reason));
            }
            _ if self.shape(id).is_some_and(|shape| shape.contains(&0)) => {
                return self.check_travels(id);
            }
            _ if is_current => return Ok(()),
            _ if !op.kind.has_early_opcode() => "this op",
            _ if !op.has_early_form() => "these keys",
            Family::Elementwise(_)
                if op.kind != OpKind::ScalarMul
                    && shapes.iter().any(|it| !shape::admits(it, shapes[0])) =>
            {
                "broadcasting"
            }
            Family::Matrix(_) if shapes.iter().any(|shape| shape.len() > 2) => "stacks of matrices",
            Family::Spatial(_) if has_rank_above(3) => "batches of images",
            Family::Elementwise(_)
            | Family::Matrix(_)
            | Family::Reduction(_)
            | Family::Normalization(_)
            | Family::Spatial(_)
            | Family::Layout(_)
            | Family::Indexing(_)
            | Family::Network(_)
            | Family::Transform(_)
            | Family::Factorization(_)
            | Family::Constructor(_)
            | Family::Service(_) => return Ok(()),
        };
        Err(unsendable(
            self.flow,
            id,
            format_args!("only mnc's own workers have {lack}, in version 2 of the wide encoding"),
        ))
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
