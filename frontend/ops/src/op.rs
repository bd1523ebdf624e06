//! An op together with the object parameters that it was given.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::OpKind;

/// The largest arity, which is that of `batchnorm`.
pub const MAX_OPERANDS: usize = 5;
const MAX_KEYS: usize = 6;

/// A key of an object parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Axis,
    Index,
    Sections,
    Lo,
    Hi,
    Stride,
    Padding,
    KernelSize,
    Rows,
    Cols,
    Dim0,
    Dim1,
    Dim2,
    Dim3,
    /// The FNV-1a hash of a `random` site. The frontend sets it; a program cannot.
    Stream,
    Bits,
    K,
    Iters,
    /// 0 or 1.
    Standardize,
    MaxDepth,
    MinSamples,
    Trees,
    Seed,
    Components,
}

/// What a program may write as a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// An axis, an index, a length or a count: an integer within int32.
    Whole,
    /// A number like an element: a stored integer, or a decimal for that real number.
    Value,
    /// Nothing, since only the frontend sets it.
    Internal,
}

impl Key {
    pub fn holds(self) -> Holds {
        match self {
            Key::Lo | Key::Hi => Holds::Value,
            Key::Stream => Holds::Internal,
            _ => Holds::Whole,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Key::Axis => "axis",
            Key::Index => "index",
            Key::Sections => "sections",
            Key::Lo => "lo",
            Key::Hi => "hi",
            Key::Stride => "stride",
            Key::Padding => "padding",
            Key::KernelSize => "kernel_size",
            Key::Rows => "rows",
            Key::Cols => "cols",
            Key::Dim0 => "dim0",
            Key::Dim1 => "dim1",
            Key::Dim2 => "dim2",
            Key::Dim3 => "dim3",
            Key::Stream => "stream",
            Key::Bits => "bits",
            Key::K => "k",
            Key::Iters => "iters",
            Key::Standardize => "standardize",
            Key::MaxDepth => "max_depth",
            Key::MinSamples => "min_samples",
            Key::Trees => "trees",
            Key::Seed => "seed",
            Key::Components => "components",
        }
    }
}

/// Plain bytes, so that an object file can hold one for the runtime's shape bookkeeping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Op {
    pub kind: OpKind,
    /// One bit for each of `kind.keys()` that was given.
    given: u32,
    values: [i64; MAX_KEYS],
}

impl From<OpKind> for Op {
    fn from(kind: OpKind) -> Self {
        Op { kind, given: 0, values: [0; MAX_KEYS] }
    }
}

impl Op {
    /// Sets a parameter, if the op has the key.
    /// Every value but those of `Key::Stream` and `Key::Seed` lies within int32.
    #[must_use]
    pub fn with(mut self, key: Key, value: i64) -> Self {
        if let Some(position) = self.position(key) {
            self.given |= 1 << position;
            self.values[position] = value;
        }
        self
    }

    /// The parameter as it was written.
    pub fn given(&self, key: Key) -> Option<i64> {
        let position = self.position(key)?;
        (self.given >> position & 1 == 1).then_some(self.values[position])
    }

    /// The parameter, or its default. One that has no default reads as 0.
    pub fn get(&self, key: Key) -> i64 {
        self.given(key).unwrap_or_else(|| match (key, self.kind) {
            (Key::Axis, OpKind::Concat | OpKind::Split | OpKind::Slice) => 0,
            (Key::Axis, _) => -1,
            (Key::Lo, _) => i32::MIN.into(),
            (Key::Hi, _) => i32::MAX.into(),
            (Key::Stride, OpKind::Conv2d) | (Key::Rows | Key::Cols, _) => 1,
            (Key::Stride, _) => self.get(Key::KernelSize),
            (Key::Bits, _) | (Key::MaxDepth, OpKind::DecisionTree) => 8,
            (Key::MaxDepth, _) => 10,
            (Key::K, _) => 3,
            (Key::Iters, _) => 20,
            (Key::MinSamples | Key::Components, _) => 2,
            (Key::Trees, _) => 50,
            (Key::Seed, _) => 42,
            _ => 0,
        })
    }

    /// The parameters that were written, in the op's order of keys.
    pub fn parameters(&self) -> impl Iterator<Item = (Key, i64)> {
        self.kind.keys().iter().filter_map(|&key| Some((key, self.given(key)?)))
    }

    fn position(&self, key: Key) -> Option<usize> {
        self.kind.keys().iter().position(|&taken| taken == key)
    }
}
