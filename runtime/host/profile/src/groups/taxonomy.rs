//! The classes that a matrix belongs to, and what they imply and forbid.

use crate::analysis::Analysis;
use crate::value::{Fields, Value, fields};

pub fn taxonomy(analysis: &Analysis) -> Fields {
    let (properties, spectrum) = (&analysis.properties, analysis.spectrum());
    let structure = &properties.structure;
    let (is_diagonal, is_symmetric) = (structure.is_diagonal(), structure.is_symmetric);
    let (is_orthogonal, is_invertible) = (structure.is_orthogonal, properties.is_invertible());
    let inherits = tags(&[
        (structure.is_square(), "square"),
        (!structure.is_square(), "rectangular"),
        (structure.is_identity, "identity"),
        (structure.is_zero(), "zero"),
        (is_diagonal, "diagonal"),
        (structure.is_lower_triangular() && !is_diagonal, "lower_triangular"),
        (structure.is_upper_triangular() && !is_diagonal, "upper_triangular"),
        (structure.is_band(), "band"),
        (structure.is_bidiagonal(), "bidiagonal"),
        (structure.has_band(1, 1), "tridiagonal"),
        (structure.is_sparse(), "sparse"),
        (!structure.is_sparse(), "dense"),
        (is_symmetric, "symmetric"),
        (structure.is_skew_symmetric, "skew_symmetric"),
        (is_orthogonal, "orthogonal"),
        (properties.is_full_rank(), "full_rank"),
        (is_invertible, "invertible"),
        (properties.is_singular(), "singular"),
        (spectrum.is_defective(), "defective"),
        (spectrum.is_diagonalizable(), "diagonalizable"),
        (properties.is_positive_definite(), "positive_definite"),
        (properties.is_nilpotent, "nilpotent"),
        (properties.is_idempotent, "idempotent"),
        (properties.is_involutory, "involutory"),
    ]);
    let implies = tags(&[
        (structure.is_triangular(), "eigenvalues_equal_diagonal"),
        (structure.is_triangular(), "determinant_equals_diagonal_product"),
        (is_invertible, "full_rank"),
        (is_invertible, "invertible"),
        (is_symmetric, "real_spectrum"),
        (is_symmetric, "normal"),
        (is_orthogonal, "determinant_is_plus_or_minus_one"),
        (is_orthogonal && !is_symmetric, "normal"),
        (is_diagonal, "symmetric"),
        (spectrum.is_defective(), "not_diagonalizable"),
        (structure.is_identity, "involutory"),
    ]);
    let may_be_definite =
        properties.is_positive_definite() || is_symmetric && !analysis.is_computed();
    let forbids = tags(&[
        (!is_symmetric, "symmetric"),
        (!is_diagonal, "diagonal"),
        (!is_orthogonal, "orthogonal"),
        (!may_be_definite, "spd"),
        (is_invertible, "singular"),
        (properties.is_singular(), "invertible"),
        (spectrum.is_defective(), "diagonalizable"),
        (spectrum.is_diagonalizable() || is_orthogonal || is_symmetric, "defective"),
        (structure.is_identity && !is_invertible, "singular"),
    ]);
    fields! {
        _confidence: "rule",
        inherits: Value::list(inherits.iter().map(|class| format!("{class}_matrix"))),
        implies: Value::list(implies),
        forbids: Value::list(forbids),
    }
}

fn tags(rules: &[(bool, &'static str)]) -> Vec<&'static str> {
    rules.iter().filter(|&&(holds, _)| holds).map(|&(_, tag)| tag).collect()
}
