//! The exact integer properties of a matrix, which compiled code computes for `profile_vector`.
//! Never allocates, and leaves eigenvalues and the `profile::` report to `mnc-profile`.

#![no_std]

pub mod characteristic;
mod definiteness;
mod determinant;
pub mod matrix;
pub mod modular;
mod products;
pub mod rank;
mod structure;

use matrix::Matrix;
pub use structure::Structure;

/// Tier 2 runs when no dimension is larger.
pub const TIER_2_SIDE: usize = 256;
pub const SLOTS: usize = 33;

/// The working memory that any function of this crate may need for such a matrix.
pub fn scratch_words(rows: usize, cols: usize) -> usize {
    match rows.max(cols) {
        side @ ..=TIER_2_SIDE if rows == cols => 3 * (side + 2) * (side + 2),
        side if side <= TIER_2_SIDE || rows == cols => rows * cols,
        _ => 0,
    }
}

/// The exact slots, before they are narrowed to int32. The content of `scratch` does not matter.
pub fn profile_vector(
    data: &[i32],
    rows: usize,
    cols: usize,
    scratch: &mut [u64],
) -> [i128; SLOTS] {
    Properties::of(Matrix { data, rows, cols }, scratch).slots()
}

/// A flag that does not apply, or whose tier did not run, is false.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    pub structure: Structure,
    pub is_normal: bool,
    /// `None` if the matrix is not square, or elimination met an operand above 10^18.
    pub determinant: Option<i128>,
    /// `None` without tier 2, which the fields below belong to as well.
    pub rank: Option<usize>,
    pub is_positive_semidefinite: bool,
    pub is_negative_semidefinite: bool,
    pub is_nilpotent: bool,
    pub is_idempotent: bool,
    pub is_involutory: bool,
}

impl Properties {
    pub fn of(matrix: Matrix, scratch: &mut [u64]) -> Self {
        let structure = Structure::of(matrix);
        let mut found = Properties { structure, ..Properties::default() };
        if structure.is_square() {
            found.is_normal = products::is_normal(matrix, &structure, scratch);
            found.determinant = determinant::exact(matrix, &structure, scratch);
        }
        if matrix.rows.max(matrix.cols) > TIER_2_SIDE {
            return found;
        }
        let rank = match found.determinant {
            Some(0) | None => rank::exact(matrix, scratch),
            Some(_) => matrix.rows,
        };
        found.rank = Some(rank);
        if structure.is_symmetric {
            let mut is_semidefinite =
                |sign| definiteness::is_semidefinite(matrix, sign, rank, scratch);
            found.is_positive_semidefinite = is_semidefinite(1);
            found.is_negative_semidefinite = is_semidefinite(-1);
        }
        if structure.is_square() {
            let may_be_nilpotent =
                found.is_singular() && structure.trace == 0 && !structure.is_zero();
            found.is_nilpotent = may_be_nilpotent && characteristic::is_a_power(matrix, scratch);
            found.is_idempotent = products::square_is(matrix, |row, col| matrix.at(row, col));
            found.is_involutory = products::square_is(matrix, |row, col| (row == col).into());
        }
        found
    }

    pub fn is_full_rank(&self) -> bool {
        self.rank == Some(self.structure.rows.min(self.structure.cols))
    }

    pub fn is_singular(&self) -> bool {
        self.structure.is_square() && self.rank.is_some() && !self.is_full_rank()
    }

    pub fn is_invertible(&self) -> bool {
        self.structure.is_square() && self.is_full_rank()
    }

    pub fn is_positive_definite(&self) -> bool {
        self.is_positive_semidefinite && self.is_invertible()
    }

    fn slots(&self) -> [i128; SLOTS] {
        let structure = &self.structure;
        let count = |count: usize| count as i128;
        [
            count(structure.rows),
            count(structure.cols),
            structure.is_square().into(),
            structure.is_diagonal().into(),
            structure.is_identity.into(),
            structure.is_zero().into(),
            structure.is_upper_triangular().into(),
            structure.is_lower_triangular().into(),
            structure.has_band(1, 1).into(),
            structure.is_band().into(),
            count(structure.upper),
            count(structure.lower),
            count(structure.upper + structure.lower),
            structure.is_sparse().into(),
            count(structure.non_zeros),
            count(structure.zeros()),
            structure.is_symmetric.into(),
            structure.is_skew_symmetric.into(),
            structure.is_orthogonal.into(),
            self.is_normal.into(),
            structure.trace.into(),
            self.determinant.is_some().into(),
            self.determinant.unwrap_or(0),
            self.rank.is_some().into(),
            count(self.rank.unwrap_or(0)),
            self.is_full_rank().into(),
            self.is_singular().into(),
            self.is_invertible().into(),
            self.is_positive_definite().into(),
            self.is_positive_semidefinite.into(),
            self.is_nilpotent.into(),
            self.is_idempotent.into(),
            self.is_involutory.into(),
        ]
    }
}
