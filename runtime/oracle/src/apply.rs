//! Applies one op: asks the shape rule, computes the elements, and words a refusal.

use mnc_graph::{Failure, Overflow, Scale, Tensor};
use mnc_ops::{Cause, Family, Op, OpKind, Refusal, Site, shape};

use crate::elements::{Elements, Fault};
use crate::{constructor, elementwise, layout, matrix, normalization, reduction, service, spatial};

pub fn apply(
    op: &Op,
    operands: &[&Tensor],
    scale: Scale,
    overflow: Overflow,
    site: Site,
) -> Result<Tensor, Failure> {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape()).collect();
    let refuse =
        |cause: Cause| Failure::Refused(Refusal { kind: op.kind, site, cause }.to_string());
    compute(op, operands, scale, overflow).map_err(|fault| match fault {
        Fault::Shape(error) => refuse(Cause::Shape(error, &shapes)),
        Fault::Domain { element, value } => {
            refuse(Cause::Domain { element: element as i64, value })
        }
        Fault::Model(fault) => refuse(Cause::Operand { position: fault.position(), fault: &fault }),
        Fault::Packing(fault) => refuse(Cause::Packing(&fault)),
        Fault::Overflow { element, exact }
            if op.kind == OpKind::PackedMatmul && exact.bits() > 127 =>
        {
            refuse(Cause::Overflow { element: element as i64, exact: &mnc_packed::SATURATED })
        }
        Fault::Overflow { element, exact } => {
            refuse(Cause::Overflow { element: element as i64, exact: &exact })
        }
        Fault::TooLarge { element, exact } => {
            refuse(Cause::TooLarge { element: element as i64, exact: &exact })
        }
        Fault::Memory { elements } => refuse(Cause::Memory { elements: elements as i64 }),
    })
}

fn compute(
    op: &Op,
    operands: &[&Tensor],
    scale: Scale,
    overflow: Overflow,
) -> Result<Tensor, Fault> {
    let shapes: Vec<_> = operands.iter().map(|operand| operand.shape()).collect();
    let infer = |sizes| {
        let mut buffer = vec![0; shape::rank_bound(&shapes)];
        shape::infer(op, &shapes, sizes, &mut buffer).map(<[_]>::to_vec).map_err(Fault::Shape)
    };
    let mut shape = infer([0, 1].map(|position| {
        let size = operands[..op.kind.size_operands()].get(position)?;
        size.data().first().copied()
    }))?;
    if op.kind.gives_descriptor() {
        return service::descriptor(op, operands, scale);
    }
    if op.kind.family() == Family::Service {
        shape = infer(service::sizes(op, operands, scale)?)?;
    }
    let mut result = Elements::reserve(&shape, scale, overflow)?;
    let unit = i128::from(scale.unit());
    match op.kind.family() {
        Family::Elementwise => elementwise::compute(op, operands, unit, &mut result),
        Family::Matrix => matrix::compute(op, operands, &mut result),
        Family::Reduction => reduction::compute(op, operands[0], &mut result),
        Family::Normalization => normalization::compute(op, operands, unit, &mut result),
        Family::Spatial => spatial::compute(op, operands, &mut result),
        Family::Layout => layout::compute(op, operands, &mut result),
        Family::Constructor => constructor::compute(op, operands, &mut result),
        Family::Service => service::compute(op, operands, &mut result),
    }?;
    Ok(result.into_tensor())
}
