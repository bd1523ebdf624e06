//! The types of the code being emitted.

use melior::Context;
use melior::dialect::llvm::r#type as llvm_type;
use melior::ir::Type;
use melior::ir::r#type::IntegerType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    /// Binary64, used only where its result is provably exact or is checked.
    Float,
    Pointer,
}

/// One lane is a scalar, not a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Ty {
    pub const I32: Ty = Ty::int(32);
    pub const I64: Ty = Ty::int(64);
    pub const F64: Ty = Ty { scalar: Scalar::Float, lanes: 1 };
    pub const POINTER: Ty = Ty { scalar: Scalar::Pointer, lanes: 1 };

    pub const fn int(bits: u32) -> Ty {
        Ty { scalar: Scalar::Int(bits), lanes: 1 }
    }

    pub fn with_lanes(self, lanes: u32) -> Ty {
        Ty { lanes, ..self }
    }

    pub fn bits(self) -> u32 {
        if let Scalar::Int(bits) = self.scalar { bits } else { 64 }
    }

    pub(super) fn mlir(self, context: &Context) -> Type<'_> {
        let element = match self.scalar {
            Scalar::Int(bits) => IntegerType::new(context, bits).into(),
            Scalar::Float => Type::float64(context),
            Scalar::Pointer => llvm_type::pointer(context, 0),
        };
        if self.lanes == 1 { element } else { Type::vector(&[self.lanes.into()], element) }
    }
}
