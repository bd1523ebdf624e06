//! The layouts that generated code and the runtime agree on.
//!
//! They are private to one build of mnc, since every artifact carries its own runtime. Only
//! [`Tensor`] is part of the public C interface.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};
use mnc_ops::view::MAX_EXTENTS;
use mnc_ops::{MAX_OPERANDS, Op};
use mnc_product::Isa;

/// Every buffer that the runtime hands out, and every constant, starts on a cache line.
pub const ALIGNMENT: usize = 64;
/// The 64-bit limbs of an exact value, which hold the determinant of any 8x8 matrix.
pub const EXACT_LIMBS: usize = 5;

/// Work below this, in units of one vectorised addition of an element, stays on one thread.
pub const SHARED_WORK: i64 = 1 << 18;

/// Everything that generated code may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    ContextNew,
    ContextFree,
    ContextError,
    Enter,
    Shape,
    Reserve,
    Return,
    ParallelFor,
    Matmul,
    RefuseElement,
    Trap,
}

impl Service {
    pub const ALL: [Service; 11] = [
        Service::ContextNew,
        Service::ContextFree,
        Service::ContextError,
        Service::Enter,
        Service::Shape,
        Service::Reserve,
        Service::Return,
        Service::ParallelFor,
        Service::Matmul,
        Service::RefuseElement,
        Service::Trap,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Service::ContextNew => "mnc_rt_context_new",
            Service::ContextFree => "mnc_rt_context_free",
            Service::ContextError => "mnc_rt_context_error",
            Service::Enter => "mnc_rt_enter",
            Service::Shape => "mnc_rt_shape",
            Service::Reserve => "mnc_rt_reserve",
            Service::Return => "mnc_rt_return",
            Service::ParallelFor => "mnc_rt_parallel_for",
            Service::Matmul => "mnc_rt_matmul",
            Service::RefuseElement => "mnc_rt_refuse_element",
            Service::Trap => "mnc_rt_trap",
        }
    }
}

/// The vector width that a generated kernel is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(u64)]
pub enum Level {
    Portable,
    Avx2,
    Avx512,
}

impl From<Isa> for Level {
    fn from(isa: Isa) -> Self {
        match isa {
            Isa::Portable => Level::Portable,
            Isa::Avx2 | Isa::AvxVnni => Level::Avx2,
            Isa::Avx512 | Isa::Avx512Vnni => Level::Avx512,
        }
    }
}

/// `mnc_tensor` of the C interface.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tensor {
    pub data: *mut i32,
    pub shape: *const i64,
    pub rank: i64,
}

/// Does the items `begin..end` of one op. The first argument word is the context.
pub type Kernel = unsafe extern "C" fn(arguments: *const u64, begin: i64, end: i64);

/// The start of a context, which generated code reads directly.
#[repr(C)]
pub struct Frame {
    pub level: Level,
    /// Not zero once a kernel has refused an element.
    pub has_refused: u64,
    /// Holds the values whose sizes the compiler knew.
    pub arena: *mut u8,
    /// Each holds one value at a time whose size only the run can tell.
    pub slots: *const Slot,
    /// By value, for those whose shapes the compiler did not know.
    pub shapes: *const ShapeEntry,
    /// The view of the op whose shape was computed last.
    pub extents: [i64; MAX_EXTENTS],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub data: *mut u8,
    pub bytes: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShapeEntry {
    pub count: i64,
    /// Where the dimensions start in the context's list of them.
    pub start: usize,
    pub rank: usize,
}

/// Opens a flow's description. One [`ValueRecord`] for each value follows, parameters first,
/// and then the shapes and texts that the records point to by their offset from here.
#[derive(Clone, Copy, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct FlowHeader {
    pub bytes: u32,
    pub values: u32,
    pub parameters: u32,
    pub slots: u32,
    pub arena_bytes: u64,
    /// The lowest level that the flow's kernels were built for.
    pub level: Level,
}

#[derive(Clone, Copy, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct ValueRecord {
    /// Has no meaning for a parameter or a constant.
    pub op: Op,
    pub operands: [u32; MAX_OPERANDS],
    /// Negative if the compiler did not know it.
    pub rank: i32,
    pub shape: u32,
    /// These three are texts that end with a zero byte.
    pub binding: u32,
    pub operand_names: [u32; MAX_OPERANDS],
    pub excerpt: u32,
}

/// The arguments of [`Service::Matmul`], one word each.
#[repr(C)]
pub struct MatmulCall {
    /// The `matmul` or `conv2d`, whose record gives the shapes.
    pub value: usize,
    pub result: *mut i32,
    pub epilogue: Option<Kernel>,
    pub epilogue_arguments: *const u64,
    /// In the order of the product, so a convolution's kernel comes first.
    pub factors: [Factor; 2],
}

#[repr(C)]
pub struct Factor {
    pub data: *const i32,
    pub is_transposed: u64,
    pub low: i64,
    pub high: i64,
    pub packed: *const u8,
    /// Zero if the factor was not packed by the compiler.
    pub packed_bytes: usize,
}
