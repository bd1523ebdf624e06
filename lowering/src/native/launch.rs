//! One run of a kernel: which kernel, on which values, over how many items.

use std::ops::{Add, Mul};

use mnc_dialect::Mode;
use mnc_graph::ValueId;
use mnc_ops::OpKind;

/// A kernel's one pointer argument leads to 64-bit words: these, then its buffers, then its words.
pub mod header {
    pub const CONTEXT: usize = 0;
    /// Freestanding code has no context, and notes a refusal in its place.
    pub const HAS_REFUSED: usize = CONTEXT;
    pub const LEVEL: usize = 1;
    /// The value that a refusal is about.
    pub const VALUE: usize = 2;
    /// Threads merge a reduction of a whole tensor here, and count the items that they did.
    pub const TOTAL: usize = 3;
    pub const DONE: usize = 4;
    pub const LENGTH: usize = 5;
}

/// A number that the compiler knows, or else that the driver works out.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Fixed(i64),
    /// An extent of the view of the step's last op.
    Extent(usize),
    /// The elements of a value.
    Count(ValueId),
    Sum(Box<[Word; 2]>),
    Product(Box<[Word; 2]>),
}

impl Word {
    pub fn fixed(&self) -> Option<i64> {
        if let Word::Fixed(value) = *self { Some(value) } else { None }
    }
}

impl Add for Word {
    type Output = Word;

    fn add(self, other: Word) -> Word {
        match (self.fixed(), other.fixed()) {
            (Some(left), Some(right)) => Word::Fixed(left.wrapping_add(right)),
            _ => Word::Sum(Box::new([self, other])),
        }
    }
}

impl Mul for Word {
    type Output = Word;

    fn mul(self, other: Word) -> Word {
        match (self.fixed(), other.fixed()) {
            (Some(left), Some(right)) => Word::Fixed(left.wrapping_mul(right)),
            _ => Word::Product(Box::new([self, other])),
        }
    }
}

/// Each one's file under `kernels` says what its items, buffers and words are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Map(Program),
    Check,
    Softmax,
    Layernorm,
    Batchnorm,
    Matmul { factor_bits: [u32; 2] },
    Transpose,
    Minors(OpKind),
    Conv2d { weight_bits: u32 },
    Pool(OpKind),
    Copy,
    Construct(OpKind),
}

/// Elementwise work on one element. The last instruction gives the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The word that holds the length of a row, if a load depends on the row or the column.
    pub row_length: Option<usize>,
    /// Reduces the elements instead of storing them.
    pub reduction: Option<OpKind>,
    /// For a reduction along an axis, the words that hold the lengths of the axis and of the
    /// inner part. The items are then the lines, and not the elements.
    pub axis: Option<[usize; 2]>,
    /// The word that holds the number of elements, for a reduction of them all or for a result
    /// that may be too large to cache.
    pub count: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Load {
        buffer: usize,
        access: Access,
    },
    Word(usize),
    /// Operands are positions of earlier instructions. `clip` takes its bounds as two more.
    Apply(OpKind, Vec<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Each,
    /// The operand is one element.
    Only,
    /// One of those two, as the operand's count in this word says.
    Either(usize),
    /// The factors of an outer product.
    ByRow,
    ByColumn,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: Kernel,
    /// The value that a refusal is about.
    pub value: ValueId,
    /// The result, for a kernel that has one, and then what the kernel reads.
    pub buffers: Vec<ValueId>,
    pub words: Vec<Word>,
    pub items: Word,
    /// About how many vectorised additions of one element an item is worth.
    pub cost: Word,
}

impl Launch {
    pub fn may_refuse(&self, mode: Mode) -> bool {
        self.kernel == Kernel::Check || mode == Mode::Trap
    }

    /// The words of the kernel's argument that the longest of the launches needs.
    pub fn room_for<'a>(launches: impl Iterator<Item = &'a Launch>) -> usize {
        let lengths = launches.map(|launch| launch.buffers.len() + launch.words.len());
        header::LENGTH + lengths.max().unwrap_or(0)
    }

    /// Each buffer with its place in the kernel's argument, and the width of its elements.
    pub fn placed_buffers(&self) -> impl Iterator<Item = (usize, ValueId, u32)> {
        let place = |(at, &id)| (header::LENGTH + at, id, self.kernel.element_bits(at));
        self.buffers.iter().enumerate().map(place)
    }

    /// Likewise each word that the kernel does not have built in.
    pub fn placed_words(&self, built_in: &[Option<i64>]) -> impl Iterator<Item = (usize, &Word)> {
        let placed = (header::LENGTH + self.buffers.len()..).zip(&self.words).zip(built_in);
        placed.filter_map(|(placed, built_in)| built_in.is_none().then_some(placed))
    }
}

/// About how many vectorised additions an elementwise op is worth, to run and to compile.
pub fn cost(kind: OpKind) -> usize {
    match kind {
        OpKind::Div => 3,
        OpKind::Sqrt | OpKind::Isqrt | OpKind::Sigmoid | OpKind::Tanh | OpKind::Exp => 8,
        _ => 1,
    }
}

impl Program {
    pub fn cost(&self) -> usize {
        let of = |instruction: &Instruction| match *instruction {
            Instruction::Word(_) => 0,
            Instruction::Load { .. } => 1,
            Instruction::Apply(kind, _) => cost(kind),
        };
        self.instructions.iter().map(of).sum()
    }

    /// The buffers that may be read from end to end.
    pub fn dense_buffers(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().filter_map(|instruction| match *instruction {
            Instruction::Load { buffer, access: Access::Each | Access::Either(_) } => Some(buffer),
            _ => None,
        })
    }

    /// Whether it is one short loop, whose speed on a large tensor is that of memory.
    pub fn is_bound_by_memory(&self) -> bool {
        self.row_length.is_none() && self.cost() <= 20
    }

    /// From this many elements on, the operands and the result overflow a last cache of 32 MiB.
    pub fn least_uncached_count(&self) -> i64 {
        (8 << 20) / (1 + self.dense_buffers().count() as i64)
    }
}

impl Kernel {
    /// The width of the elements of one of its buffers.
    pub fn element_bits(&self, buffer: usize) -> u32 {
        match (self, buffer) {
            (Kernel::Matmul { factor_bits }, 1..) => factor_bits[buffer - 1],
            (&Kernel::Conv2d { weight_bits }, 2) => weight_bits,
            _ => 32,
        }
    }

    /// Whether it needs binary64 to work on several lanes.
    pub fn has_float_vectors(&self) -> bool {
        let divides = |instruction: &Instruction| {
            matches!(instruction, Instruction::Apply(OpKind::Div | OpKind::Sqrt | OpKind::Isqrt, _))
        };
        match self {
            Kernel::Map(program) => program.instructions.iter().any(divides),
            Kernel::Softmax | Kernel::Layernorm | Kernel::Batchnorm => true,
            _ => *self == Kernel::Pool(OpKind::Avgpool2d),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Kernel::Map(_) => "map",
            Kernel::Check => "check",
            Kernel::Copy => "copy",
            Kernel::Softmax => OpKind::Softmax.name(),
            Kernel::Layernorm => OpKind::Layernorm.name(),
            Kernel::Batchnorm => OpKind::Batchnorm.name(),
            Kernel::Matmul { .. } => OpKind::Matmul.name(),
            Kernel::Transpose => OpKind::Transpose.name(),
            Kernel::Conv2d { .. } => OpKind::Conv2d.name(),
            Kernel::Minors(kind) | Kernel::Pool(kind) | Kernel::Construct(kind) => kind.name(),
        }
    }
}
