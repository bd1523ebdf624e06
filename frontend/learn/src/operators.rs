//! The ops as methods and operators of a value.

use mnc_ops::{Key, Op, OpKind};

use crate::builder::{Builder, Value};

/// A value, or a number that stands for a scalar literal.
pub trait Operand<'b> {
    fn within(self, builder: &'b Builder) -> Value<'b>;
}

impl<'b> Operand<'b> for Value<'b> {
    fn within(self, _: &'b Builder) -> Value<'b> {
        self
    }
}

impl<'b> Operand<'b> for i32 {
    fn within(self, builder: &'b Builder) -> Value<'b> {
        builder.scalar(self)
    }
}

macro_rules! operators {
    ($($kind:ident $method:ident),*) => {$(
        impl<'b, Right: Operand<'b>> std::ops::$kind<Right> for Value<'b> {
            type Output = Value<'b>;

            fn $method(self, right: Right) -> Value<'b> {
                self.binary(OpKind::$kind, right)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

macro_rules! methods {
    (unary $($unary:ident $one:ident),*; binary $($binary:ident $two:ident),*) => {
        impl<'b> Value<'b> {
            $(pub fn $unary(self) -> Self {
                self.unary(OpKind::$one)
            })*

            $(pub fn $binary(self, right: impl Operand<'b>) -> Self {
                self.binary(OpKind::$two, right)
            })*
        }
    };
}

methods! {
    unary is_zero Not, relu Relu, abs Abs, isqrt Isqrt, sigmoid Sigmoid, transposed Transpose,
        sum Sum, mean Mean, max Max;
    binary dot Matmul, times ScalarMul, equals Eq, differs Ne, above Gt, below Lt, at_least Ge,
        and And, or Or
}

impl<'b> Value<'b> {
    fn unary(self, op: impl Into<Op>) -> Self {
        self.builder.apply(op, &[self])
    }

    fn binary(self, op: impl Into<Op>, right: impl Operand<'b>) -> Self {
        self.builder.apply(op, &[self, right.within(self.builder)])
    }

    /// Ones in its shape. Unlike a literal, they take none of a job's 16 tensors.
    pub fn ones(self) -> Self {
        self.equals(self)
    }

    pub fn zeros(self) -> Self {
        self.differs(self)
    }

    /// `self` is 1 where `then` is wanted, and 0 elsewhere. A wrap on the way cancels.
    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        otherwise + self * (then - otherwise)
    }

    pub fn larger(self, other: Self) -> Self {
        other.above(self).choose(other, self)
    }

    /// `self` above `lower`; or, for vectors, before it.
    pub fn over(self, lower: Self) -> Self {
        self.binary(OpKind::Concat, lower)
    }

    pub fn beside(self, right: Self) -> Self {
        self.binary(configured(OpKind::Concat, &[(Key::Axis, 1)]), right)
    }

    /// The largest element of each square of this side.
    pub fn pooled(self, side: i32) -> Self {
        self.unary(configured(OpKind::Maxpool2d, &[(Key::KernelSize, side)]))
    }

    // A worker has none of the ops below, or has them only from ABI v2 on.

    pub fn reduced(self, kind: OpKind, axis: i32) -> Self {
        self.unary(configured(kind, &[(Key::Axis, axis)]))
    }

    pub fn reshaped(self, [rows, columns]: [i32; 2]) -> Self {
        self.unary(configured(OpKind::Reshape, &[(Key::Rows, rows), (Key::Cols, columns)]))
    }

    pub fn flattened(self, length: i32) -> Self {
        self.unary(configured(OpKind::Reshape, &[(Key::Dim0, length)]))
    }

    pub fn sliced(self, axis: i32, index: i32) -> Self {
        self.unary(configured(OpKind::Slice, &[(Key::Axis, axis), (Key::Index, index)]))
    }

    /// Its one element as a scalar, which broadcasts.
    pub fn element(self) -> Self {
        self.flattened(1).sliced(0, 0)
    }

    pub fn clipped(self, magnitude: i32) -> Self {
        self.unary(configured(OpKind::Clip, &[(Key::Lo, -magnitude), (Key::Hi, magnitude)]))
    }
}

fn configured(kind: OpKind, parameters: &[(Key, i32)]) -> Op {
    parameters.iter().fold(kind.into(), |op, &(key, value)| op.with(key, value.into()))
}
