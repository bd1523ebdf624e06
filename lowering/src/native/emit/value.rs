//! Arithmetic on the scalars and vectors of the code being emitted.
//!
//! Integer arithmetic wraps: nothing here sets `nsw`, `nuw` or `inbounds`. A scalar that meets
//! a vector is repeated in every lane, and a Rust number takes the type of the value it meets.

use std::ops;

use melior::ir::attribute::{BoolAttribute, DenseI64ArrayAttribute, TypeAttribute};
use melior::ir::{Attribute, Value};
use mnc_dialect::ffi;
use mnc_primitives::Reducer;

use super::builder::STRONGEST_ORDERING;
use super::{Builder, Scalar, Ty, Val};

pub trait Operand<'b> {
    fn like(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> Operand<'b> for Val<'b> {
    fn like(self, other: Val<'b>) -> Val<'b> {
        self.splat(other.ty.lanes.max(self.ty.lanes))
    }
}

impl<'b> Operand<'b> for i64 {
    fn like(self, other: Val<'b>) -> Val<'b> {
        other.builder.constant(other.ty, self)
    }
}

impl<'b> Operand<'b> for f64 {
    fn like(self, other: Val<'b>) -> Val<'b> {
        other.builder.float(other.ty.lanes, self)
    }
}

type Folder = fn(i64, i64) -> Option<i64>;

macro_rules! operators {
    ($($trait:ident $method:ident $integer:literal $float:literal $fold:expr;)*) => {$(
        impl<'b, Other: Operand<'b>> ops::$trait<Other> for Val<'b> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                self.binary(if self.ty.scalar == Scalar::Float { $float } else { $integer }, other, $fold)
            }
        }
    )*};
}

// `/` and `%` are signed and truncate. The caller rules out a zero divisor and MIN / -1.
operators! {
    Add add "arith.addi" "arith.addf" i64::checked_add;
    Sub sub "arith.subi" "arith.subf" i64::checked_sub;
    Mul mul "arith.muli" "arith.mulf" i64::checked_mul;
    Div div "arith.divsi" "arith.divf" i64::checked_div;
    Rem rem "arith.remsi" "arith.remf" i64::checked_rem;
    BitAnd bitand "arith.andi" "" |left, right| Some(left & right);
    BitOr bitor "arith.ori" "" |_, _| None;
    BitXor bitxor "arith.xori" "" |_, _| None;
    Shl shl "arith.shli" "" |_, _| None;
    Shr shr "arith.shrsi" "" |_, _| None;
}

macro_rules! comparisons {
    ($($method:ident $integer:literal $float:literal $operator:tt;)*) => {
        impl<'b> Val<'b> {$(
            pub fn $method(self, other: impl Operand<'b>) -> Self {
                self.compare([$integer, $float], other, |left, right| Some((left $operator right).into()))
            }
        )*}
    };
}

// The numbers are the predicates of `arith.cmpi` and `arith.cmpf`.
comparisons! {
    eq 0 1 ==;
    ne 1 6 !=;
    lt 2 4 <;
    le 3 5 <=;
    gt 4 2 >;
    ge 5 3 >=;
}

impl<'b> ops::Neg for Val<'b> {
    type Output = Self;

    fn neg(self) -> Self {
        self.builder.constant(self.ty, 0) - self
    }
}

impl<'b> ops::Not for Val<'b> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

/// Arithmetic.
impl<'b> Val<'b> {
    pub(super) fn new(builder: &'b Builder<'b>, raw: Value<'b, 'b>, ty: Ty) -> Self {
        Val { builder, raw, ty, known: None }
    }

    pub(super) fn raw(self) -> Value<'b, 'b> {
        self.raw
    }

    pub(super) fn known_as(self, value: i64) -> Self {
        Val { known: Some(value), ..self }
    }

    fn make(
        self,
        name: &str,
        operands: &[Self],
        ty: Ty,
        attributes: &[(&str, Attribute<'b>)],
    ) -> Self {
        self.builder.operation(name, operands, &[ty], attributes)[0]
    }

    fn paired(self, other: impl Operand<'b>) -> [Self; 2] {
        let right = other.like(self);
        [self.like(right), right]
    }

    fn folded([left, right]: [Self; 2], ty: Ty, fold: Folder) -> Option<Self> {
        let value = fold(left.known?, right.known?).filter(|_| left.ty == Ty::I64)?;
        Some(left.builder.constant(ty, value))
    }

    fn binary(self, name: &str, other: impl Operand<'b>, fold: Folder) -> Self {
        let pair = self.paired(other);
        Val::folded(pair, pair[0].ty, fold)
            .unwrap_or_else(|| self.make(name, &pair, pair[0].ty, &[]))
    }

    fn compare(self, [integer, float]: [i64; 2], other: impl Operand<'b>, fold: Folder) -> Self {
        let pair = self.paired(other);
        let ty = Ty::int(1).with_lanes(pair[0].ty.lanes);
        let (name, predicate) = if self.ty.scalar == Scalar::Float {
            ("arith.cmpf", float)
        } else {
            ("arith.cmpi", integer)
        };
        let attributes = [("predicate", self.number(predicate))];
        Val::folded(pair, ty, fold).unwrap_or_else(|| self.make(name, &pair, ty, &attributes))
    }

    fn number(self, value: i64) -> Attribute<'b> {
        ffi::integer(self.builder.context, 64, value)
    }

    pub fn unsigned_lt(self, other: impl Operand<'b>) -> Self {
        self.compare([6, 4], other, |_, _| None)
    }

    pub fn unsigned_div(self, other: impl Operand<'b>) -> Self {
        self.binary("arith.divui", other, |_, _| None)
    }

    pub fn unsigned_shr(self, other: impl Operand<'b>) -> Self {
        self.binary("arith.shrui", other, |_, _| None)
    }

    pub fn unsigned_min(self, other: impl Operand<'b>) -> Self {
        self.binary("arith.minui", other, |_, _| None)
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary("arith.minsi", other, |left, right| Some(left.min(right)))
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary("arith.maxsi", other, |left, right| Some(left.max(right)))
    }

    pub fn combine(self, reduce: Reducer, other: Self) -> Self {
        match reduce {
            Reducer::Sum => self + other,
            Reducer::Max => self.max(other),
            Reducer::Min => self.min(other),
        }
    }

    /// That of MIN wraps to MIN.
    pub fn abs(self) -> Self {
        self.max(-self)
    }

    pub fn sqrt(self) -> Self {
        self.intrinsic("llvm.intr.sqrt")
    }

    pub fn count_ones(self) -> Self {
        self.intrinsic("llvm.intr.ctpop")
    }

    pub fn leading_zeros(self) -> Self {
        let defined = BoolAttribute::new(self.builder.context, false).into();
        self.make("llvm.intr.ctlz", &[self], self.ty, &[("is_zero_poison", defined)])
    }

    fn intrinsic(self, name: &str) -> Self {
        self.make(name, &[self], self.ty, &[])
    }

    /// Takes `then` in the lanes where this condition holds.
    pub fn select(self, then: Self, otherwise: impl Operand<'b>) -> Self {
        let [then, otherwise] = then.like(self).paired(otherwise);
        self.make("arith.select", &[self, then, otherwise], then.ty, &[])
    }

    /// Sign-extends or truncates an integer, or truncates a float that is sure to fit.
    pub fn to_int(self, bits: u32) -> Self {
        self.convert(bits, "arith.extsi")
    }

    pub fn to_unsigned(self, bits: u32) -> Self {
        self.convert(bits, "arith.extui")
    }

    fn convert(self, bits: u32, extension: &str) -> Self {
        let ty = Ty::int(bits).with_lanes(self.ty.lanes);
        if let Some(value) = self.known.filter(|&value| i32::try_from(value).is_ok() && bits >= 32)
            && extension == "arith.extsi"
        {
            return self.builder.constant(ty, value);
        }
        match self.ty.scalar {
            Scalar::Float => self.make("arith.fptosi", &[self], ty, &[]),
            _ if bits == self.ty.bits() => self,
            _ => self.make(
                if bits < self.ty.bits() { "arith.trunci" } else { extension },
                &[self],
                ty,
                &[],
            ),
        }
    }

    /// The bits of a float.
    pub fn to_bits(self) -> Self {
        self.make("arith.bitcast", &[self], Ty::I64.with_lanes(self.ty.lanes), &[])
    }

    /// For an integer of at most 52 bits. Before AVX-512, vectors convert only 32 at once.
    pub fn to_exact_float(self) -> Self {
        const BIAS: f64 = (3_i64 << 51) as f64;
        if self.ty.bits() == 32 || self.ty.lanes == 1 {
            return self.to_float();
        }
        let biased = self + BIAS.to_bits().cast_signed();
        self.make("arith.bitcast", &[biased], Ty::F64.with_lanes(self.ty.lanes), &[]) - BIAS
    }

    pub fn to_float(self) -> Self {
        self.make("arith.sitofp", &[self], Ty::F64.with_lanes(self.ty.lanes), &[])
    }
}

/// Lanes.
impl<'b> Val<'b> {
    pub fn splat(self, lanes: u32) -> Self {
        match self.known {
            _ if self.ty.lanes == lanes => self,
            Some(value) => self.builder.constant(self.ty.with_lanes(lanes), value),
            None => self.make("vector.broadcast", &[self], self.ty.with_lanes(lanes), &[]),
        }
    }

    pub fn reduce(self, reduce: Reducer) -> Self {
        self.reduce_by(match reduce {
            Reducer::Sum => "#vector.kind<add>",
            Reducer::Max => "#vector.kind<maxsi>",
            Reducer::Min => "#vector.kind<minsi>",
        })
    }

    /// Whether a condition holds in any lane.
    pub fn any(self) -> Self {
        self.reduce_by("#vector.kind<or>")
    }

    fn reduce_by(self, kind: &str) -> Self {
        if self.ty.lanes == 1 {
            return self;
        }
        // MLIR's C interface has no constructor for this attribute.
        let kind =
            Attribute::parse(self.builder.context, kind).expect("the vector dialect is loaded");
        self.make("vector.reduction", &[self], self.ty.with_lanes(1), &[("kind", kind)])
    }

    /// Picks lanes by number from this vector followed by another.
    pub fn shuffle(self, other: Self, picks: impl Iterator<Item = u32>) -> Self {
        let picks: Vec<i64> = picks.map(i64::from).collect();
        let mask = DenseI64ArrayAttribute::new(self.builder.context, &picks).into();
        self.make(
            "vector.shuffle",
            &[self, other],
            self.ty.with_lanes(picks.len() as u32),
            &[("mask", mask)],
        )
    }
}

/// Memory, for a value that is a pointer. Accesses claim at most the alignment of an int32.
impl<'b> Val<'b> {
    /// The address of an int32 element, or a vector of addresses for a vector of indices.
    pub fn at(self, index: Self) -> Self {
        self.offset(Ty::I32, index)
    }

    pub fn at_byte(self, offset: usize) -> Self {
        match offset {
            0 => self,
            // MLIR holds a small one in the op itself, which spares a long driver many constants.
            1..0x1000_0000 => self.moved(Ty::int(8), offset as i32, &[self]),
            _ => self.offset(Ty::int(8), self.builder.index(offset as i64)),
        }
    }

    /// The first address from here on that is a multiple of a power of two.
    pub fn aligned_up(self, bytes: usize) -> Self {
        let address = self.make("llvm.ptrtoint", &[self], Ty::I64, &[]);
        self.offset(Ty::int(8), -address & (bytes as i64 - 1))
    }

    pub fn offset(self, element: Ty, index: Self) -> Self {
        // This is MLIR's mark for an index that is an operand.
        self.moved(element, i32::MIN, &[self, index])
    }

    fn moved(self, element: Ty, index: i32, operands: &[Self]) -> Self {
        let attributes = [
            ("elem_type", TypeAttribute::new(element.mlir(self.builder.context)).into()),
            ("rawConstantIndices", self.builder.sizes(&[index])),
        ];
        let ty = Ty::POINTER.with_lanes(operands[operands.len() - 1].ty.lanes);
        self.make("llvm.getelementptr", operands, ty, &attributes)
    }

    /// Lanes outside the mask are not read, and give 0. A vector of addresses gathers.
    pub fn load(self, ty: Ty, mask: Option<Self>) -> Self {
        if mask.is_none() && self.ty.lanes == 1 {
            return self.make("llvm.load", &[self], ty, &self.alignment(ty, 64));
        }
        let mask =
            mask.unwrap_or_else(|| self.builder.constant(Ty::int(1).with_lanes(ty.lanes), 1));
        let name =
            if self.ty.lanes == 1 { "llvm.intr.masked.load" } else { "llvm.intr.masked.gather" };
        self.make(name, &[self, mask, self.builder.constant(ty, 0)], ty, &self.alignment(ty, 32))
    }

    pub fn read(self, ty: Ty) -> Self {
        self.load(ty, None)
    }

    pub fn store(self, value: Self, mask: Option<Self>) {
        match mask {
            None => self.builder.operation(
                "llvm.store",
                &[value, self],
                &[],
                &self.alignment(value.ty, 64),
            ),
            Some(mask) => self.builder.operation(
                "llvm.intr.masked.store",
                &[value, self, mask],
                &[],
                &self.alignment(value.ty, 32),
            ),
        };
    }

    pub fn write(self, value: Self) {
        self.store(value, None);
    }

    /// Writes a whole, aligned vector past the caches. A fence has to follow.
    pub fn stream(self, value: Self) {
        let bytes = i64::from(value.ty.lanes * value.ty.bits() / 8);
        let attributes = [
            ("alignment", self.number(bytes)),
            ("nontemporal", Attribute::unit(self.builder.context)),
        ];
        self.builder.operation("llvm.store", &[value, self], &[], &attributes);
    }

    /// Asks for a cache line that is about to be read. Any address will do.
    pub fn prefetch(self) {
        let attributes = [("rw", 0), ("hint", 3), ("cache", 1)]
            .map(|(name, value)| (name, ffi::integer(self.builder.context, 32, value)));
        self.builder.operation("llvm.intr.prefetch", &[self], &[], &attributes);
    }

    pub fn copy_from(self, source: Self, bytes: Self) {
        let plain = [("isVolatile", BoolAttribute::new(self.builder.context, false).into())];
        self.builder.operation("llvm.intr.memcpy", &[self, source, bytes], &[], &plain);
    }

    /// Atomically adds to a word, and gives what it held.
    pub fn fetch_add(self, value: Self) -> Self {
        self.update(1, value)
    }

    pub fn fetch_unsigned_max(self, value: Self) -> Self {
        self.update(9, value)
    }

    /// The numbers are those of LLVM's `atomicrmw` operations.
    fn update(self, operation: i64, value: Self) -> Self {
        let attributes =
            [("bin_op", self.number(operation)), ("ordering", self.number(STRONGEST_ORDERING))];
        self.make("llvm.atomicrmw", &[self, value], value.ty, &attributes)
    }

    /// The masked forms hold the figure in 32 bits, and the plain ones in 64.
    fn alignment(self, element: Ty, bits: u32) -> [(&'static str, Attribute<'b>); 1] {
        let bytes = element.bits().min(32) / 8;
        [("alignment", ffi::integer(self.builder.context, bits, bytes.into()))]
    }
}
