//! Builds the dialect's operations.

use melior::Context;
use melior::ir::attribute::{DenseElementsAttribute, DenseI64ArrayAttribute};
use melior::ir::operation::OperationBuilder;
use melior::ir::{Attribute, Location, Operation, Value};
use mnc_ops::Op;

use crate::{ffi, types};

pub fn operation<'c>(
    context: &'c Context,
    mnemonic: &str,
    location: Location<'c>,
    attributes: &[(&str, Attribute<'c>)],
    finish: impl FnOnce(OperationBuilder<'c>) -> OperationBuilder<'c>,
) -> Operation<'c> {
    ffi::operation(context, &format!("maned.{mnemonic}"), location, attributes, finish)
}

pub fn bounds(context: &Context, (low, high): (i32, i32)) -> Attribute<'_> {
    DenseI64ArrayAttribute::new(context, &[low.into(), high.into()]).into()
}

pub fn constant<'c>(
    context: &'c Context,
    location: Location<'c>,
    shape: &[i64],
    data: &[i32],
) -> Operation<'c> {
    let tensor = types::tensor(context, Some(shape));
    let value = DenseElementsAttribute::i32_values(tensor, data).into();
    operation(context, "constant", location, &[("value", value)], |op| op.add_results(&[tensor]))
}

pub fn apply<'c>(
    context: &'c Context,
    location: Location<'c>,
    op: &Op,
    operands: &[Value<'c, '_>],
    shape: Option<&[i64]>,
) -> Operation<'c> {
    let parameters: Vec<_> = op
        .parameters()
        .map(|(key, value)| (key.name(), ffi::integer(context, 64, value)))
        .collect();
    operation(context, op.kind.name(), location, &parameters, |op| {
        op.add_operands(operands).add_results(&[types::tensor(context, shape)])
    })
}
