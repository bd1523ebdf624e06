//! A borrowed matrix.

/// `data` is row-major, and has `rows * cols` elements.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub data: &'a [i32],
    pub rows: usize,
    pub cols: usize,
}

impl<'a> Matrix<'a> {
    #[inline]
    pub fn at(self, row: usize, col: usize) -> i32 {
        self.data[row * self.cols + col]
    }

    /// Gives nothing for a matrix with no columns.
    pub fn each_row(self) -> impl Iterator<Item = &'a [i32]> {
        self.data.chunks_exact(self.cols.max(1))
    }

    pub fn diagonal(self) -> impl Iterator<Item = i32> {
        (0..self.rows.min(self.cols)).map(move |index| self.at(index, index))
    }

    /// For each row that is not zero, an upper bound on twice the binary logarithm of its length.
    /// By Hadamard's inequality, the lengths of a minor's rows bound it.
    pub fn row_half_bits(self) -> impl Iterator<Item = u32> {
        let squares = self.each_row().map(|row| dot(row, row));
        squares.filter(|&square| square > 0).map(|square| i128::BITS - (square - 1).leading_zeros())
    }
}

pub fn dot(left: &[i32], right: &[i32]) -> i128 {
    left.iter().zip(right).map(|(&a, &b)| i128::from(i64::from(a) * i64::from(b))).sum()
}

/// One row to read and the rows after it to change, in a matrix of `cols` columns.
pub fn row_and_later<T>(
    cells: &mut [T],
    cols: usize,
    row: usize,
) -> (&[T], impl Iterator<Item = &mut [T]>) {
    let (row, later) = cells[row * cols..].split_at_mut(cols);
    (row, later.chunks_exact_mut(cols))
}

pub fn swap_rows<T>(cells: &mut [T], cols: usize, first: usize, second: usize) {
    if first != second {
        (0..cols).for_each(|col| cells.swap(first * cols + col, second * cols + col));
    }
}
