//! The checks that the verifiers leave to Rust.

#![allow(unsafe_code)]

use melior::ir::operation::OperationLike;
use melior::ir::{OperationRef, TypeLike, ValueLike};
use mlir_sys::MlirOperation;
use mnc_ops::shape::{self, MAX_ELEMENTS, Shown, UNRANKED};

use crate::types::shape_of;
use crate::view::{body, language_op, operations};
use crate::{FlowView, ffi, rule};

#[unsafe(no_mangle)]
extern "C" fn mncFollowsShapeRule(raw: MlirOperation) -> bool {
    // SAFETY: the shim passes the operation that it is verifying.
    let operation = unsafe { OperationRef::from_raw(raw) };
    ffi::report(shape_fault(operation).map(|fault| (operation, fault)))
}

#[unsafe(no_mangle)]
extern "C" fn mncHasSoundPrimitives(raw: MlirOperation) -> bool {
    // SAFETY: as above, and the context outlives the call.
    let (flow, context) =
        unsafe { (OperationRef::from_raw(raw), OperationRef::from_raw(raw).context().to_ref()) };
    let has = |name| body(flow).into_iter().flat_map(operations).any(|it| ffi::name(it) == name);
    let view = (has("prim.return") || has("maned.scan")).then(|| FlowView::of(context, flow));
    let fault = view.and_then(|view| {
        let misplaced = view.order().err().map(|(id, fault)| (view.nodes[id].operation, fault));
        misplaced.or_else(|| view.is_decomposed.then(|| view.read_primitives().err())?)
    });
    ffi::report(fault.map(|(operation, fault)| (operation, fault.into())))
}

/// A result of unknown rank claims nothing, so IR is valid before its shapes are inferred.
fn shape_fault(operation: OperationRef) -> Option<String> {
    let (op, operands) = (language_op(operation), operation.operands().map(|value| value.r#type()));
    let operands = Vec::from_iter(operands.filter(|ty| ty.is_tensor()).map(shape_of));
    if ffi::name(operation) == "prim.shape" && op.is_none_or(|op| op.kind.arity() != operands.len())
    {
        return Some("needs the name of an op, and that op's operands".into());
    }
    let claimed = shape_of(operation.result(0).ok()?.r#type())?;
    if !shape::within_limit(&claimed) {
        return Some(format!(
            "gives {}, which passes the limit of {MAX_ELEMENTS} elements",
            Shown(&claimed)
        ));
    }
    let operands: Vec<_> = operands.iter().map(Option::as_deref).collect();
    match rule::infer(&op?, &operands, [None; 2]) {
        Ok(Some(shape)) if !shape::admits(&shape, &claimed) => {
            Some(format!("gives {}, not {}", Shown(&shape), Shown(&claimed)))
        }
        Ok(_) => None,
        Err(error) => {
            let shapes: Vec<_> =
                operands.iter().map(|shape| Shown(shape.unwrap_or(UNRANKED)).to_string()).collect();
            Some(format!("cannot take {}: {error}", shapes.join(" and ")))
        }
    }
}
