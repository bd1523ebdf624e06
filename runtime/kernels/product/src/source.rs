//! Presents any operand to the packers as row-major blocks.

use crate::block::Block;
use crate::kernels::{Kernels, Term, transpose};
use crate::method::Width;
use crate::product::{Layout, Product, Side};

/// Operands that are not plain rows pass through the first cache in blocks of this size.
const STAGE_ROWS: usize = 16;
const STAGE_COLUMNS: usize = 256;
const STAGE_BLOCK: usize = STAGE_ROWS * STAGE_COLUMNS;
/// A transposed sum needs two blocks.
pub const STAGE_WORDS: usize = 2 * STAGE_BLOCK;

#[derive(Clone, Copy)]
enum Order {
    Rows,
    Transposed,
    /// Each filter's `[channel, tap]` weights are read as `[tap, channel]`, and the channels are
    /// padded to fill whole words.
    Filters {
        is_transposed: bool,
        channels: usize,
        padded_channels: usize,
        taps: usize,
    },
}

/// A matrix that is the signed sum of up to four stored blocks.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    terms: [Term<'a>; 4],
    count: usize,
    order: Order,
    pub rows: usize,
    pub columns: usize,
}

/// A rectangle of a source.
#[derive(Clone, Copy)]
pub struct Window {
    pub row: usize,
    pub column: usize,
    pub rows: usize,
    pub columns: usize,
}

impl<'a> Source<'a> {
    pub fn of(product: &Product<'a>, side: Side) -> Source<'a> {
        let (operand, rows, columns) = match side {
            Side::Left => (&product.left, product.rows, product.depth),
            Side::Right => (&product.right, product.depth, product.columns),
        };
        let (order, block) = match operand.layout {
            Layout::Rows => (Order::Rows, Block::new(operand.data, rows, columns, columns)),
            Layout::Transposed => {
                (Order::Transposed, Block::new(operand.data, columns, rows, rows))
            }
            Layout::Patches(_) => panic!("only the right operand may be patches"),
        };
        Source { terms: [Term { block, is_negated: false }; 4], count: 1, order, rows, columns }
    }

    pub fn transposed(self) -> Source<'a> {
        let order = if let Order::Rows = self.order { Order::Transposed } else { Order::Rows };
        Source { order, rows: self.columns, columns: self.rows, ..self }.vector_as_rows()
    }

    /// A vector is stored like its transpose.
    fn vector_as_rows(mut self) -> Source<'a> {
        if matches!(self.order, Order::Transposed) && self.rows.min(self.columns) == 1 {
            self.terms[0].block =
                Block::new(self.terms[0].block.data(), self.rows, self.columns, self.columns);
            self.order = Order::Rows;
        }
        self
    }

    pub fn filters(self, channels: usize, width: Width) -> Source<'a> {
        let is_transposed = matches!(self.order, Order::Transposed);
        let (padded_channels, taps) =
            (width.words(channels) * width.per_word(), self.columns / channels);
        let order = Order::Filters { is_transposed, channels, padded_channels, taps };
        Source { order, columns: taps * padded_channels, ..self }
    }

    /// The signed sum of the chosen blocks of a grid of `rows` by `columns` blocks.
    pub fn sum(
        &self,
        rows: usize,
        columns: usize,
        chosen: impl Iterator<Item = (usize, usize, bool)>,
    ) -> Source<'a> {
        let mut sum = Source { rows, columns, count: 0, ..*self };
        for (row, column, is_negated) in chosen {
            let window =
                self.stored(Window { row: row * rows, column: column * columns, rows, columns });
            sum.terms[sum.count] = Term { block: window.of(&self.terms[0].block), is_negated };
            sum.count += 1;
        }
        sum
    }

    /// The matrix itself, if it is stored as plain rows.
    pub fn as_block(&self) -> Option<Block<'a>> {
        let block = self.terms[0].block;
        let is_whole = block.rows() == self.rows && block.columns() == self.columns;
        (self.count == 1 && matches!(self.order, Order::Rows) && is_whole).then_some(block)
    }

    fn stored(&self, window: Window) -> Window {
        let Window { row, column, rows, columns } = window;
        match self.order {
            Order::Transposed => Window { row: column, column: row, rows: columns, columns: rows },
            _ => window,
        }
    }

    /// Calls `visit(row, column, block)` on blocks that tile the window, at positions within it.
    /// Blocks start on multiples of `STAGE_ROWS` and `STAGE_COLUMNS`, and so on whole words.
    pub fn visit(
        &self,
        kernels: &dyn Kernels,
        window: Window,
        stage: &mut [i32],
        visit: &mut dyn FnMut(usize, usize, &Block),
    ) {
        if let Some(block) = self.as_block() {
            return visit(0, 0, &window.of(&block));
        }
        for row in (0..window.rows).step_by(STAGE_ROWS) {
            for column in (0..window.columns).step_by(STAGE_COLUMNS) {
                let (rows, columns) =
                    (STAGE_ROWS.min(window.rows - row), STAGE_COLUMNS.min(window.columns - column));
                let part =
                    Window { row: window.row + row, column: window.column + column, rows, columns };
                self.stage(kernels, part, stage);
                visit(row, column, &Block::new(stage, rows, columns, STAGE_COLUMNS));
            }
        }
    }

    fn stage(&self, kernels: &dyn Kernels, window: Window, stage: &mut [i32]) {
        let (stage, spare) = stage.split_at_mut(STAGE_BLOCK);
        let stored = self.stored(window);
        let mut terms = self.terms;
        let terms = &mut terms[..self.count];
        terms.iter_mut().for_each(|term| term.block = stored.of(&term.block));
        match self.order {
            Order::Rows => {
                kernels.combine(terms, stage, window.rows, window.columns, STAGE_COLUMNS)
            }
            Order::Transposed => {
                let mut block = terms[0].block;
                if terms.len() > 1 || block.rows() < stored.rows || block.columns() < stored.columns
                {
                    kernels.combine(terms, spare, stored.rows, stored.columns, STAGE_ROWS);
                    block = Block::new(spare, stored.rows, stored.columns, STAGE_ROWS);
                }
                transpose(&block, stage, STAGE_COLUMNS);
            }
            Order::Filters { is_transposed, channels, padded_channels, taps } => {
                let weights = self.terms[0].block;
                let (filter_step, weight_step) =
                    if is_transposed { (1, weights.stride()) } else { (weights.stride(), 1) };
                let (mut tap, mut channel) =
                    (window.column / padded_channels, window.column % padded_channels);
                for column in 0..window.columns {
                    let first = window.row * filter_step + (channel * taps + tap) * weight_step;
                    for (row, staged) in stage.as_chunks_mut::<STAGE_COLUMNS>().0[..window.rows]
                        .iter_mut()
                        .enumerate()
                    {
                        staged[column] = if channel < channels {
                            weights.data()[first + row * filter_step]
                        } else {
                            0
                        };
                    }
                    (tap, channel) = if channel + 1 < padded_channels {
                        (tap, channel + 1)
                    } else {
                        (tap + 1, 0)
                    };
                }
            }
        }
    }
}

impl Window {
    fn of<'a>(self, block: &Block<'a>) -> Block<'a> {
        block.window(self.row, self.column, self.rows, self.columns)
    }
}
