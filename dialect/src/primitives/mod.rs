//! A decomposed flow, as ops of the `prim` dialect and back.

mod affine;
mod read;
mod write;

use mnc_primitives::{Function, Reducer, Scalar};

/// The scalar ops that have no attribute.
const PLAIN: [(&str, Scalar); 17] = [
    ("add", Scalar::Add),
    ("sub", Scalar::Sub),
    ("mul", Scalar::Mul),
    ("quotient", Scalar::Quotient),
    ("min", Scalar::Min),
    ("max", Scalar::Max),
    ("less", Scalar::Less),
    ("equal", Scalar::Equal),
    ("and", Scalar::And),
    ("or", Scalar::Or),
    ("xor", Scalar::Xor),
    ("select", Scalar::Select),
    ("abs", Scalar::Abs),
    ("root", Scalar::Root),
    ("shl", Scalar::Shl),
    ("shr", Scalar::Shr),
    ("bits", Scalar::Bits),
];

const REDUCERS: [(&str, Reducer); 3] =
    [("sum", Reducer::Sum), ("max", Reducer::Max), ("min", Reducer::Min)];

const FUNCTIONS: [(&str, Function); 4] = [
    ("min", Function::Min),
    ("over", Function::Over),
    ("shl", Function::Shl),
    ("twos", Function::Twos),
];
