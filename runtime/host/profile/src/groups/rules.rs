//! The groups that follow by rule from other fields.

use crate::analysis::Analysis;
use crate::value::{Fields, Value, fields, general};

pub fn decompositions(analysis: &Analysis) -> Fields {
    let (properties, structure) = (&analysis.properties, &analysis.properties.structure);
    let is_square = structure.is_square();
    let has_basis = is_square && !analysis.spectrum().is_defective();
    fields! {
        _confidence: "rule",
        supports_lu: is_square,
        supports_qr: true,
        supports_svd: true,
        supports_cholesky: analysis.decided(structure.is_symmetric, properties.is_positive_definite()),
        supports_eigendecomposition: analysis.decided(may_be_defective(analysis), has_basis),
        supports_jordan_decomposition: is_square,
    }
}

fn may_be_defective(analysis: &Analysis) -> bool {
    analysis.properties.structure.is_square() && !analysis.properties.is_normal
}

pub fn computational(analysis: &Analysis) -> Fields {
    let structure = &analysis.properties.structure;
    let (is_sparse, is_band) = (structure.is_sparse(), structure.is_band());
    let formats = if is_sparse { vec!["CSR", "CSC", "COO"] } else { vec!["dense_row_major"] };
    let fills_tiles = structure.rows.is_multiple_of(8) && structure.cols.is_multiple_of(8);
    fields! {
        _confidence: "rule",
        storage_format_recommended: Value::list(formats),
        fpga_friendly: is_band || structure.is_triangular() || is_sparse,
        cache_friendly: !is_sparse || is_band && structure.upper + structure.lower <= 4,
        gpu_friendly: !is_sparse || is_band || structure.is_triangular(),
        tensor_core_friendly: !is_sparse && fills_tiles,
    }
}

pub fn recommended_solvers(analysis: &Analysis) -> Fields {
    let structure = &analysis.properties.structure;
    let linear = if structure.is_triangular() && !structure.is_diagonal() {
        vec![
            if structure.is_lower_triangular() {
                "forward_substitution"
            } else {
                "back_substitution"
            },
            if structure.is_sparse() { "sparse_lu" } else { "lu" },
        ]
    } else if analysis.properties.is_positive_definite() {
        vec!["cholesky"]
    } else if structure.is_sparse() {
        vec!["sparse_lu"]
    } else {
        vec!["lu", "qr"]
    };
    let eigen = if structure.is_triangular() {
        vec!["diagonal_read"]
    } else if structure.is_symmetric {
        vec!["jacobi", "symmetric_qr"]
    } else if analysis.spectrum().is_defective() {
        vec!["jordan_method", "schur_decomposition"]
    } else {
        vec!["qr", "schur_decomposition"]
    };
    fields! {
        _confidence: "rule",
        linear_solver: Value::list(linear),
        eigen_solver: Value::list(eigen),
    }
}

pub fn geometric_interpretation(analysis: &Analysis) -> Fields {
    let (properties, structure) = (&analysis.properties, &analysis.properties.structure);
    let is_rotation = structure.is_orthogonal && properties.determinant == Some(1);
    let is_scaled = analysis.matrix.diagonal().any(|value| !matches!(value, 0 | 1));
    fields! {
        _confidence: "rule",
        represents_scaling: structure.is_square() && is_scaled,
        represents_shear: structure.is_square() && !structure.is_diagonal() && !is_rotation,
        represents_rotation: is_rotation,
        represents_projection: analysis.decided(structure.is_square(), properties.is_idempotent),
    }
}

pub fn dynamic_interpretation(analysis: &Analysis) -> Fields {
    let spectrum = analysis.spectrum();
    let mut coupled = Vec::from_iter(spectrum.blocks().filter(|&(_, size)| size > 1));
    coupled.dedup();
    let describe =
        |(value, size)| format!("lambda {}: jordan_coupled_mode (size {size})", general(value, 6));
    let independent = spectrum.is_diagonalizable().then(|| "all modes independent".into());
    fields! {
        _confidence: "rule",
        has_coupled_modes: analysis.decided(may_be_defective(analysis), spectrum.is_defective()),
        dynamic_modes: Value::list(coupled.into_iter().map(describe).chain(independent)),
    }
}
