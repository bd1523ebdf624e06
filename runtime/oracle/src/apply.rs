//! Applies one op: asks the shape rule, computes the elements, and words a refusal.

use mnc_graph::{Failure, Overflow, Scale, Tensor};
use mnc_ops::{Cause, Family, Op, OpKind, Refusal, Site, shape};

use crate::elements::{Elements, Fault};
use crate::{
    constructor, elementwise, factorization, fourier, indexing, layout, matrix, network,
    normalization, reduction, service, spatial,
};

pub fn apply(
    op: &Op,
    operands: &[&Tensor],
    scale: Scale,
    overflow: Overflow,
    site: Site,
) -> Result<Tensor, Failure> {
    let shapes = Vec::from_iter(operands.iter().map(|operand| operand.shape()));
    compute(op, operands, scale, overflow).map_err(|fault| refusal(op, &shapes, site, fault))
}

/// The shape rule. `size` gives the first element of a constructor's operand.
pub fn shape(
    op: &Op,
    shapes: &[&[i64]],
    size: impl Fn(usize) -> Option<i32>,
) -> Result<Vec<i64>, Fault> {
    infer(op, shapes, [0, 1].map(|at| (at < op.kind.size_operands()).then(|| size(at)).flatten()))
}

fn infer(op: &Op, shapes: &[&[i64]], sizes: [Option<i32>; 2]) -> Result<Vec<i64>, Fault> {
    let mut buffer = vec![0; shape::rank_bound(shapes)];
    shape::infer(op, shapes, sizes, &mut buffer).map(<[_]>::to_vec).map_err(Fault::Shape)
}

pub fn refusal(op: &Op, shapes: &[&[i64]], site: Site, fault: Fault) -> Failure {
    let refuse =
        |cause: Cause| Failure::Refused(Refusal { kind: op.kind, site, cause }.to_string());
    match fault {
        Fault::Shape(error) => refuse(Cause::Shape(error, shapes)),
        Fault::Domain { element, value, most } => {
            refuse(Cause::Domain { element: element as i64, value, most })
        }
        Fault::Model(fault) => refuse(Cause::Operand { position: fault.position(), fault: &fault }),
        Fault::Packing(fault) => refuse(Cause::Packing(&fault)),
        Fault::Overflow { element, exact }
            if op.kind == OpKind::PackedMatmul && exact.bits() > 127 =>
        {
            refuse(Cause::Overflow {
                element: element as i64,
                exact: &mnc_descriptors::packed::SATURATED,
            })
        }
        Fault::Overflow { element, exact } => {
            refuse(Cause::Overflow { element: element as i64, exact: &exact })
        }
        Fault::TooLarge { element, exact } => {
            refuse(Cause::TooLarge { element: element as i64, exact: &exact })
        }
        Fault::Memory { elements } => refuse(Cause::Memory { elements: elements as i64 }),
    }
}

fn compute(
    op: &Op,
    operands: &[&Tensor],
    scale: Scale,
    overflow: Overflow,
) -> Result<Tensor, Fault> {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape()).collect();
    let shape = self::shape(op, &shapes, |position| operands[position].data().first().copied())?;
    let mut result = Elements::new(shape, overflow.of(op))?;
    let unit = op.unit(scale.unit()).into();
    match op.kind.family() {
        Family::Elementwise(kind) => elementwise::compute(kind, op, operands, unit, &mut result),
        Family::Matrix(kind) => matrix::compute(kind, op, operands, unit, &mut result),
        Family::Reduction(kind) => reduction::compute(kind, op, operands[0], &mut result),
        Family::Normalization(kind) => {
            normalization::compute(kind, op, operands, unit, &mut result)
        }
        Family::Spatial(kind) => spatial::compute(kind, op, operands, unit, &mut result),
        Family::Layout(kind) => layout::compute(kind, op, operands, &mut result),
        Family::Indexing(kind) => indexing::compute(kind, op, operands, &mut result),
        Family::Network(kind) => network::compute(kind, op, operands, unit, &mut result),
        Family::Transform(kind) => fourier::compute(kind, op, operands[0], &mut result),
        Family::Factorization(kind) => {
            factorization::compute(kind, op, operands, unit, &mut result)
        }
        Family::Loop(_) => unreachable!("the walk runs the loops"),
        Family::Constructor(kind) => constructor::compute(kind, op, operands, &mut result),
        Family::Service(kind) => {
            let sized = |sizes| Elements::new(infer(op, &shapes, sizes)?, overflow.of(op));
            return service::compute(kind, op, operands, scale, sized);
        }
    }?;
    Ok(result.into_tensor())
}
