//! Builds the dialect's operations.

use melior::Context;
use melior::ir::attribute::{
    DenseElementsAttribute, DenseI32ArrayAttribute, DenseI64ArrayAttribute, StringAttribute,
};
use melior::ir::operation::OperationBuilder;
use melior::ir::{Attribute, Location, Operation, Value};
use mnc_ops::{Holds, Key, Op, Overflow};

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

/// The attribute that says so on a flow, or on a `prim.narrow`.
pub fn overflow(context: &Context, overflow: Overflow) -> Option<(&'static str, Attribute<'_>)> {
    match overflow {
        Overflow::Wrap => None,
        Overflow::Trap => Some(("trap", Attribute::unit(context))),
        Overflow::Saturate(low, high) => Some(("saturate", bounds(context, (low, high)))),
    }
}

pub fn keys<'c>(context: &'c Context, op: &Op) -> Vec<(&'static str, Attribute<'c>)> {
    let attribute = |key: Key| {
        Some(match key.holds() {
            Holds::Whole | Holds::Value | Holds::Switch | Holds::Internal => {
                ffi::integer(context, 64, op.given(key)?)
            }
            Holds::List | Holds::Sizes => {
                DenseI32ArrayAttribute::new(context, op.list(key)?).into()
            }
            Holds::Word(words) => {
                StringAttribute::new(context, words[op.given(key)? as usize]).into()
            }
        })
    };
    op.kind.keys().filter_map(|key| Some((key.name(), attribute(key)?))).collect()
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
    operation(context, op.kind.name(), location, &keys(context, op), |op| {
        op.add_operands(operands).add_results(&[types::tensor(context, shape)])
    })
}
