//! The part of each op's verifier that checks its types against the language's shape rule.

use melior::ir::operation::OperationLike;
use melior::ir::{OperationRef, ValueLike};
use mnc_ops::shape::{self, MAX_ELEMENTS, Shown, UNRANKED};

use crate::rule;
use crate::types::shape_of;
use crate::view::language_op;

/// A result of unknown rank claims nothing, so IR is valid before its shapes are inferred.
pub fn shape_fault(operation: OperationRef) -> Option<String> {
    let claimed = shape_of(operation.result(0).ok()?.r#type())?;
    if !shape::within_limit(&claimed) {
        return Some(format!("{} passes the limit of {MAX_ELEMENTS} elements", Shown(&claimed)));
    }
    let op = language_op(operation)?;
    let operands: Vec<_> = operation.operands().map(|value| shape_of(value.r#type())).collect();
    let operands: Vec<_> = operands.iter().map(Option::as_deref).collect();
    let name = op.kind.name();
    match rule::infer(&op, &operands, [None; 2]) {
        Ok(Some(shape)) if !shape::admits(&shape, &claimed) => {
            Some(format!("'maned.{name}' op gives {}, not {}", Shown(&shape), Shown(&claimed)))
        }
        Ok(_) => None,
        Err(error) => {
            let shapes: Vec<_> =
                operands.iter().map(|shape| Shown(shape.unwrap_or(UNRANKED)).to_string()).collect();
            Some(format!("'maned.{name}' op cannot take {}: {error}", shapes.join(" and ")))
        }
    }
}
