//! What a caller says about a product, and what it lends for the work.

/// `left[rows, depth] x right[depth, columns]` in wrapping int32. Any extent may be zero.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub left: Operand<'a>,
    pub right: Operand<'a>,
    pub may_use_strassen: bool,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub data: &'a [i32],
    pub layout: Layout,
    /// A guess at the least and greatest value. A wrong guess never changes the result.
    pub range: (i32, i32),
    /// What [`prepack`](crate::prepack) wrote for this operand, 64-byte aligned. It is ignored
    /// when it does not suit the path taken.
    pub packed: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub enum Layout {
    Rows,
    /// The data hold the transpose, row-major.
    Transposed,
    /// For the right operand only.
    Patches(Patches),
}

/// The implicit `[channels * kernel_height * kernel_width, output_height * output_width]` matrix
/// of the windows of a `[channels, height, width]` image, which is zero outside its bounds.
#[derive(Clone, Copy)]
pub struct Patches {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    pub kernel_height: usize,
    pub kernel_width: usize,
    pub output_height: usize,
    pub output_width: usize,
    pub stride: usize,
    pub padding: isize,
}

#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

/// A pool of threads.
pub trait Workers: Sync {
    fn threads(&self) -> usize;
    /// Calls `task(task, thread)` for every task below `tasks`, and returns when all are done.
    fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync));
}

/// `epilogue(result, begin, end)` rewrites that flat range of the row-major result in place.
pub type Epilogue<'a> = &'a (dyn Fn(*mut i32, usize, usize) + Sync);
