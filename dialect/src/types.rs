//! Shapes as MLIR types.

use melior::Context;
use melior::ir::r#type::{DimSize, IntegerType, RankedTensorType};
use melior::ir::{ShapedTypeLike, Type, TypeLike};
use mnc_ops::shape::UNKNOWN;

use crate::ffi;

/// MLIR's mark for a dimension that is not known.
const DYNAMIC: u64 = i64::MIN as u64;

/// `None` is a shape of which not even the rank is known.
pub fn tensor<'c>(context: &'c Context, shape: Option<&[i64]>) -> Type<'c> {
    let element = IntegerType::new(context, 32).into();
    let Some(shape) = shape else { return ffi::unranked_tensor(element) };
    let lengths: Vec<u64> =
        shape.iter().map(|&length| length.try_into().unwrap_or(DYNAMIC)).collect();
    RankedTensorType::new(&lengths, element, None).into()
}

pub fn shape_of(tensor: Type) -> Option<Vec<i64>> {
    // A conversion that fails would print the type into its error.
    let ranked = tensor.is_ranked_tensor().then(|| RankedTensorType::try_from(tensor).ok())??;
    let length = |axis| match ranked.dim_size(axis) {
        Ok(DimSize::Static(length)) => length as i64,
        _ => UNKNOWN,
    };
    Some((0..ranked.rank()).map(length).collect())
}
