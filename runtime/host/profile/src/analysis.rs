//! The facts behind a descriptor. The costly ones are found when they are first asked for, so a
//! dotted path pays only for its own group.

use std::cell::OnceCell;

use mnc_graph::Tensor;
use mnc_linalg::matrix::Matrix;
use mnc_linalg::{Properties, scratch_words};
use mnc_ops::shape::Shown;

use crate::singular::singular_values;
use crate::spectrum::Spectrum;

const MOST_PLANES: i64 = 1 << 14;
/// The least singular value counts as zero at or below this share of the greatest.
const SINGULAR_SHARE: f64 = 1e-9;

pub struct Analysis<'a> {
    pub matrix: Matrix<'a>,
    pub properties: Properties,
    spectrum: OnceCell<Spectrum>,
}

/// The matrix of a rank-2 value, or those along the first axis of a rank-3 one.
pub fn planes(value: &Tensor) -> Result<Vec<Matrix<'_>>, String> {
    let shape = Shown(value.shape());
    let (rows, cols) = match *value.shape() {
        [depth, _, _] if depth > MOST_PLANES => {
            return Err(format!(
                "the shape {shape} passes a profile's limit of {MOST_PLANES} planes"
            ));
        }
        [rows, cols] | [_, rows, cols] => (rows as usize, cols as usize),
        _ => return Err(format!("a profile needs rank 2 or 3, got shape {shape}; reshape it")),
    };
    if value.data().is_empty() {
        return Err(format!("a value of shape {shape} has no elements to profile"));
    }
    Ok(value.data().chunks(rows * cols).map(|data| Matrix { data, rows, cols }).collect())
}

impl<'a> Analysis<'a> {
    pub fn of(matrix: Matrix<'a>) -> Result<Self, String> {
        let (mut scratch, words) = (Vec::new(), scratch_words(matrix.rows, matrix.cols));
        scratch.try_reserve_exact(words).map_err(|_| {
            format!("out of memory for the profile of a {} x {} matrix", matrix.rows, matrix.cols)
        })?;
        scratch.resize(words, 0);
        let properties = Properties::of(matrix, &mut scratch);
        Ok(Analysis { matrix, properties, spectrum: OnceCell::new() })
    }

    /// Whether tier 2 runs on a square matrix.
    pub fn is_computed(&self) -> bool {
        self.properties.structure.is_square() && self.properties.rank.is_some()
    }

    /// A flag of tier 2, unless the matrix is too large for that and `could_hold` all the same.
    pub fn decided(&self, could_hold: bool, flag: bool) -> Option<bool> {
        (self.is_computed() || !could_hold).then_some(flag)
    }

    pub fn spectrum(&self) -> &Spectrum {
        self.spectrum.get_or_init(|| Spectrum::of(self.matrix, &self.properties))
    }

    /// Infinite for a matrix that is singular, or too nearly so for binary64 to tell.
    pub fn condition_number(&self) -> Option<f64> {
        if !self.is_computed() || self.properties.is_singular() {
            return self.is_computed().then_some(f64::INFINITY);
        }
        let magnitudes = if self.properties.structure.is_symmetric && self.spectrum().is_exact() {
            Vec::from_iter(self.spectrum().values().map(f64::abs))
        } else {
            singular_values(self.matrix, 0.0)
        };
        let least = magnitudes.iter().copied().fold(f64::INFINITY, f64::min);
        let greatest = magnitudes.iter().copied().fold(0.0, f64::max);
        let is_singular = least <= SINGULAR_SHARE * greatest.max(1.0);
        Some(if is_singular { f64::INFINITY } else { greatest / least })
    }
}
