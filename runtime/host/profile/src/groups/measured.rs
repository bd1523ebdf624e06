//! The groups that report what the analysis found.

use mnc_linalg::Structure;

use crate::analysis::Analysis;
use crate::spectrum::Method;
use crate::value::{Fields, Value, fields};

pub fn dimensions(analysis: &Analysis) -> Fields {
    let Structure { rows, cols, .. } = analysis.properties.structure;
    fields! {
        _confidence: "exact",
        shape: Value::list([rows, cols]),
        rows: rows,
        cols: cols,
        order: (rows == cols).then_some(rows),
        is_square: rows == cols,
        is_rectangular: rows != cols,
        is_row_matrix: rows == 1,
        is_column_matrix: cols == 1,
    }
}

pub fn structure(analysis: &Analysis) -> Fields {
    let structure = &analysis.properties.structure;
    let ratio = fields! { num: structure.zeros(), den: structure.rows * structure.cols };
    fields! {
        _confidence: "exact",
        is_diagonal: structure.is_diagonal(),
        is_scalar_matrix: structure.is_scalar,
        is_identity: structure.is_identity,
        is_zero: structure.is_zero(),
        is_upper_triangular: structure.is_upper_triangular(),
        is_lower_triangular: structure.is_lower_triangular(),
        is_bidiagonal: structure.is_bidiagonal(),
        is_lower_bidiagonal: structure.has_band(1, 0),
        is_upper_bidiagonal: structure.has_band(0, 1),
        is_tridiagonal: structure.has_band(1, 1),
        is_band_matrix: structure.is_band(),
        bandwidth_upper: structure.upper,
        bandwidth_lower: structure.lower,
        total_bandwidth: structure.upper + structure.lower,
        is_sparse: structure.is_sparse(),
        is_dense: !structure.is_sparse(),
        non_zero_elements: structure.non_zeros,
        zero_elements: structure.zeros(),
        sparsity_ratio: Value::Object(ratio),
    }
}

pub fn symmetry(analysis: &Analysis) -> Fields {
    let structure = &analysis.properties.structure;
    fields! {
        _confidence: "exact",
        is_symmetric: structure.is_symmetric,
        is_skew_symmetric: structure.is_skew_symmetric,
        is_hermitian: structure.is_symmetric,
        is_orthogonal: structure.is_orthogonal,
        is_normal: analysis.properties.is_normal,
    }
}

pub fn linear_algebra(analysis: &Analysis) -> Fields {
    let properties = &analysis.properties;
    let (exact, rank) = (properties.determinant, properties.rank);
    fields! {
        _confidence: if exact.is_some() && rank.is_some() { "exact" } else { "approximate" },
        trace: properties.structure.trace,
        determinant: crate::determinant::of(analysis.matrix, &analysis.properties).value(),
        determinant_exact: exact.is_some(),
        determinant_exact_value: exact.map(|determinant| determinant.to_string()),
        rank: rank,
        rank_exact: rank.map(|_| true),
        is_full_rank: rank.map(|_| properties.is_full_rank()),
        is_singular: rank.map(|_| properties.is_singular()),
        is_invertible: rank.map(|_| properties.is_invertible()),
    }
}

pub fn spectral(analysis: &Analysis) -> Fields {
    let (properties, spectrum) = (&analysis.properties, analysis.spectrum());
    let (confidence, note) = match spectrum.method {
        Method::Triangular => ("exact", "exact (triangular diagonal)"),
        Method::Certified => ("exact", "exact (integer spectrum certified)"),
        Method::Jacobi => ("approximate", "real (Jacobi, symmetric)"),
        Method::Qr => ("approximate", "approximate (QR iteration)"),
        Method::Complex => {
            ("undetermined", "undetermined (QR did not converge; spectrum may be complex)")
        }
        Method::Inconsistent => (
            "undetermined",
            "undetermined (spectrum inconsistent with trace/determinant; may be complex)",
        ),
        Method::NotComputed => ("undetermined", ""),
    };
    let multiplicities = spectrum.distinct.iter().map(|eigenvalue| {
        Value::Object(fields! {
            eigenvalue: eigenvalue.value,
            algebraic: eigenvalue.algebraic(),
            geometric: eigenvalue.geometric(),
            exact: eigenvalue.is_exact,
        })
    });
    let block = |(value, size)| Value::Object(fields! { eigenvalue: value, size: size });
    let are_positive = match properties.structure.is_symmetric {
        true => properties.is_positive_definite(),
        false => spectrum.values().all(|value| value > 0.0),
    };
    let is_determined = spectrum.is_determined();
    fields! {
        _confidence: confidence,
        note: note,
        computed: analysis.is_computed(),
        determined: is_determined,
        eigenvalues: Value::list(spectrum.values()),
        multiplicity: Value::list(multiplicities),
        jordan_blocks: Value::list(spectrum.blocks().map(block)),
        spectral_radius: spectrum.values().map(f64::abs).reduce(f64::max),
        all_eigenvalues_positive: is_determined.then_some(are_positive),
        is_diagonalizable: is_determined.then_some(spectrum.is_diagonalizable()),
        is_defective: is_determined.then_some(spectrum.is_defective()),
    }
}

pub fn positivity(analysis: &Analysis) -> Fields {
    let properties = &analysis.properties;
    let (is_positive, is_negative) =
        (properties.is_positive_semidefinite, properties.is_negative_semidefinite);
    let confidence = match (properties.structure.is_symmetric, analysis.is_computed()) {
        (true, true) => "exact",
        (true, false) => "undetermined",
        (false, _) => "not_applicable",
    };
    let decided = |flag| analysis.decided(properties.structure.is_symmetric, flag);
    fields! {
        _confidence: confidence,
        is_positive_definite: decided(properties.is_positive_definite()),
        is_positive_semidefinite: decided(is_positive),
        is_negative_definite: decided(is_negative && properties.is_invertible()),
        is_negative_semidefinite: decided(is_negative),
        is_indefinite: decided(confidence == "exact" && !is_positive && !is_negative),
    }
}

pub fn special_properties(analysis: &Analysis) -> Fields {
    let properties = &analysis.properties;
    let decided = |flag| analysis.decided(properties.structure.is_square(), flag);
    fields! {
        _confidence: if analysis.spectrum().is_determined() { "exact" } else { "undetermined" },
        is_nilpotent: decided(properties.is_nilpotent),
        is_idempotent: decided(properties.is_idempotent),
        is_involutory: decided(properties.is_involutory),
    }
}

pub fn numerical(analysis: &Analysis) -> Fields {
    let condition = analysis.condition_number();
    let status = condition.map(|number| match number {
        ..1e3 => "well_conditioned",
        1e3..1e6 => "moderately_conditioned",
        _ if number.is_finite() => "ill_conditioned",
        _ => "singular",
    });
    let is_stable = condition.is_some_and(|number| number < 1e6);
    fields! {
        _confidence: "approximate",
        condition_number: condition,
        condition_status: status,
        is_numerically_stable: analysis.decided(analysis.properties.structure.is_square(), is_stable),
    }
}
