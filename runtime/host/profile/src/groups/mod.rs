//! The groups of a descriptor, in the order in which they print.

mod measured;
mod rules;
mod taxonomy;

use crate::analysis::Analysis;
use crate::value::Fields;

/// The field that opens each group.
pub const CONFIDENCE: &str = "_confidence";

pub type Group = (&'static str, fn(&Analysis) -> Fields);

/// All but `basic_id`, which says nothing about the matrix.
pub const GROUPS: [Group; 14] = [
    ("dimensions", measured::dimensions),
    ("structure", measured::structure),
    ("symmetry", measured::symmetry),
    ("linear_algebra", measured::linear_algebra),
    ("spectral", measured::spectral),
    ("positivity", measured::positivity),
    ("special_properties", measured::special_properties),
    ("decompositions", rules::decompositions),
    ("numerical", measured::numerical),
    ("computational", rules::computational),
    ("recommended_solvers", rules::recommended_solvers),
    ("geometric_interpretation", rules::geometric_interpretation),
    ("dynamic_interpretation", rules::dynamic_interpretation),
    ("taxonomy", taxonomy::taxonomy),
];
