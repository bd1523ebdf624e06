//! Read-only views of matrices, plain and packed.

/// Words in a cache line, and columns in a panel of the right operand.
pub const LINE: usize = 16;

/// The distance between rows of `words` words. An odd number of lines spreads them over all the
/// sets of a cache.
pub fn padded_stride(words: usize) -> usize {
    (words.div_ceil(LINE) | 1) * LINE
}

/// A row-major matrix. Its data always cover its extents.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    data: &'a [i32],
    rows: usize,
    columns: usize,
    stride: usize,
}

impl<'a> Block<'a> {
    pub const EMPTY: Block<'static> = Block { data: &[], rows: 0, columns: 0, stride: 0 };

    pub fn new(data: &'a [i32], rows: usize, columns: usize, stride: usize) -> Block<'a> {
        if rows == 0 || columns == 0 {
            return Block::EMPTY;
        }
        let end = (rows - 1).saturating_mul(stride).saturating_add(columns);
        assert!(end <= data.len(), "an operand is shorter than its shape");
        Block { data, rows, columns, stride }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Everything from the first element on.
    pub fn data(&self) -> &'a [i32] {
        self.data
    }

    /// A row, which is empty beyond the last.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [i32] {
        if row < self.rows { &self.data[row * self.stride..][..self.columns] } else { &[] }
    }

    /// The part of a window that lies inside this block.
    pub fn window(&self, row: usize, column: usize, rows: usize, columns: usize) -> Block<'a> {
        if row >= self.rows || column >= self.columns || rows == 0 || columns == 0 {
            return Block::EMPTY;
        }
        Block {
            data: &self.data[row * self.stride + column..],
            rows: rows.min(self.rows - row),
            columns: columns.min(self.columns - column),
            stride: self.stride,
        }
    }
}

/// The left operand of a tile: rows of words.
#[derive(Clone, Copy)]
pub struct LeftWords<'a> {
    pub words: Block<'a>,
    /// One for each row, or none.
    pub corrections: &'a [i32],
}

impl LeftWords<'_> {
    pub fn skip_rows(self, rows: usize) -> Self {
        LeftWords {
            words: self.words.window(rows, 0, usize::MAX, usize::MAX),
            corrections: self.corrections.get(rows..).unwrap_or_default(),
        }
    }
}

/// Where the words of a right operand lie. Each panel has `LINE` neighbouring columns.
#[derive(Clone, Copy)]
pub struct Panels {
    pub panel_stride: usize,
    /// From one word of a column to the next.
    pub step: usize,
    /// The depth is `segments` runs of `words` words. A convolution has a run for each kernel row.
    pub words: usize,
    pub segments: usize,
    pub segment_stride: usize,
}

impl Panels {
    /// Each panel is contiguous.
    pub fn packed(words: usize) -> Panels {
        let panel_stride = padded_stride(words.next_multiple_of(2) * LINE);
        Panels { panel_stride, step: LINE, words, segments: 1, segment_stride: 0 }
    }

    /// An ordinary row-major matrix of words.
    pub fn row_major(words: usize, stride: usize) -> Panels {
        Panels { panel_stride: LINE, step: stride, words, segments: 1, segment_stride: 0 }
    }

    #[inline(always)]
    pub fn column_offset(&self, column: usize) -> usize {
        column / LINE * self.panel_stride + column % LINE
    }

    /// The words spanned by the whole panels that hold `columns` columns. Nothing may be empty.
    pub fn span(&self, columns: usize) -> usize {
        let last = |count: usize, stride: usize| (count - 1).saturating_mul(stride);
        last(columns.div_ceil(LINE), self.panel_stride)
            .saturating_add(last(self.words, self.step))
            .saturating_add(last(self.segments, self.segment_stride))
            .saturating_add(LINE)
    }
}

/// The right operand of a tile.
#[derive(Clone, Copy)]
pub struct RightWords<'a> {
    pub words: &'a [i32],
    pub panels: Panels,
    /// One for each column of whole panels, or none.
    pub corrections: &'a [i32],
}
