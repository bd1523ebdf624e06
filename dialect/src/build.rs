//! Builds the dialect's operations.

use melior::Context;
use melior::ir::attribute::{DenseElementsAttribute, DenseI64ArrayAttribute, IntegerAttribute};
use melior::ir::operation::OperationBuilder;
use melior::ir::r#type::IntegerType;
use melior::ir::{Attribute, Identifier, Location, Operation, Value};
use mnc_ops::Op;

use crate::types;

pub fn operation<'c>(
    context: &'c Context,
    mnemonic: &str,
    location: Location<'c>,
    attributes: &[(&str, Attribute<'c>)],
    finish: impl FnOnce(OperationBuilder<'c>) -> OperationBuilder<'c>,
) -> Operation<'c> {
    // The builder borrows the name without saying so, so the name has to outlive it.
    let name = format!("maned.{mnemonic}");
    let attributes: Vec<_> =
        attributes.iter().map(|&(key, value)| (Identifier::new(context, key), value)).collect();
    finish(OperationBuilder::new(&name, location).add_attributes(&attributes))
        .build()
        .expect("only type inference can fail, and it is off")
}

pub fn integer(context: &Context, value: i64) -> Attribute<'_> {
    IntegerAttribute::new(IntegerType::new(context, 64).into(), value).into()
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
    let parameters: Vec<_> =
        op.parameters().map(|(key, value)| (key.name(), integer(context, value))).collect();
    operation(context, op.kind.name(), location, &parameters, |op| {
        op.add_operands(operands).add_results(&[types::tensor(context, shape)])
    })
}
