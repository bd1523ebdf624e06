//! What a look at each element tells.

use crate::matrix::Matrix;

/// Every flag but `is_sparse` is false unless the matrix is square.
#[derive(Clone, Copy, Debug, Default)]
pub struct Structure {
    pub rows: usize,
    pub cols: usize,
    /// The bandwidth above the diagonal.
    pub upper: usize,
    /// The bandwidth below the diagonal.
    pub lower: usize,
    pub non_zeros: usize,
    /// 0 unless the matrix is square.
    pub trace: i64,
    pub is_scalar: bool,
    pub is_identity: bool,
    pub is_symmetric: bool,
    pub is_skew_symmetric: bool,
    pub is_orthogonal: bool,
}

impl Structure {
    pub fn of(matrix: Matrix) -> Self {
        let mut found = Structure { rows: matrix.rows, cols: matrix.cols, ..Structure::default() };
        for (index, row) in matrix.each_row().enumerate() {
            let is_set = |value: &i32| *value != 0;
            if let Some((first, last)) =
                row.iter().position(is_set).zip(row.iter().rposition(is_set))
            {
                found.lower = found.lower.max(index.saturating_sub(first));
                found.upper = found.upper.max(last.saturating_sub(index));
                found.non_zeros += row.iter().filter(|value| is_set(value)).count();
            }
        }
        if !found.is_square() {
            return found;
        }
        let mirrors = |sign: i64| {
            (0..matrix.rows).all(|row| {
                let mirror =
                    |col| i64::from(matrix.at(row, col)) == sign * i64::from(matrix.at(col, row));
                (row.saturating_sub(found.lower)..=row).all(mirror)
            })
        };
        let is_filled_with =
            |value| found.is_diagonal() && matrix.diagonal().all(|other| other == value);
        Structure {
            trace: matrix.diagonal().map(i64::from).sum(),
            is_scalar: is_filled_with(matrix.diagonal().next().unwrap_or(0)),
            is_identity: is_filled_with(1),
            is_symmetric: found.lower == found.upper && mirrors(1),
            is_skew_symmetric: found.lower == found.upper && mirrors(-1),
            is_orthogonal: found.non_zeros == matrix.rows && has_a_unit_in_every_line(matrix),
            ..found
        }
    }

    pub fn is_square(&self) -> bool {
        self.rows == self.cols
    }

    /// Whether it is square, with exactly these bandwidths.
    pub fn has_band(&self, lower: usize, upper: usize) -> bool {
        self.is_square() && (self.lower, self.upper) == (lower, upper)
    }

    pub fn is_diagonal(&self) -> bool {
        self.has_band(0, 0)
    }

    pub fn is_zero(&self) -> bool {
        self.is_square() && self.non_zeros == 0
    }

    pub fn is_upper_triangular(&self) -> bool {
        self.has_band(0, self.upper)
    }

    pub fn is_lower_triangular(&self) -> bool {
        self.has_band(self.lower, 0)
    }

    pub fn is_triangular(&self) -> bool {
        self.is_upper_triangular() || self.is_lower_triangular()
    }

    pub fn is_bidiagonal(&self) -> bool {
        self.has_band(0, 1) || self.has_band(1, 0)
    }

    pub fn is_band(&self) -> bool {
        self.is_square() && self.upper + self.lower + 1 < self.rows
    }

    pub fn zeros(&self) -> usize {
        self.rows * self.cols - self.non_zeros
    }

    pub fn is_sparse(&self) -> bool {
        self.zeros() >= self.non_zeros
    }
}

/// The only orthogonal matrices of integers are permutations with signs.
fn has_a_unit_in_every_line(matrix: Matrix) -> bool {
    let (is_unit, side) = (|row, col| matches!(matrix.at(row, col), 1 | -1), matrix.rows);
    (0..side).all(|line| {
        (0..side).any(|col| is_unit(line, col)) && (0..side).any(|row| is_unit(row, line))
    })
}
