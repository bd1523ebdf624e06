//! `synth`: builds a few matrices from a request's keys, and gives the first that meets them all.

mod band;
mod fill;
mod request;
mod spectral;

use std::collections::BTreeSet;

use mnc_graph::{Requirement, Tensor};
use mnc_linalg::matrix::Matrix;

use self::band::Band;
use self::request::Request;
use crate::analysis::Analysis;
use crate::value::Style;

pub fn synth(settings: &[(String, Requirement)]) -> Result<Tensor, String> {
    let request = Request::parse(settings)?;
    let (rows, cols, band) = (request.rows, request.cols, Band::of(&request));
    let mut faults = Vec::new();
    for data in fill::candidates(&request, band) {
        let analysis = Analysis::of(Matrix { data: &data, rows, cols })?;
        if let Some(fault) = unmet_field(&request, &analysis).or(unmet_fill(&request, &data)) {
            faults.push(fault);
            continue;
        }
        let shape = request.depth.into_iter().chain([rows, cols]).map(|length| length as i64);
        let planes = data.repeat(request.depth.unwrap_or(1));
        return Ok(
            Tensor::new(shape.collect(), planes).expect("a request's limit is below a tensor's")
        );
    }
    let obstacle = obstacle(&request, band).map(|words| format!("; {words}")).unwrap_or_default();
    Err(format!("synth cannot meet {}{obstacle}", faults[0]))
}

fn unmet_field(request: &Request, analysis: &Analysis) -> Option<String> {
    request.checks.iter().find_map(|(field, wanted)| {
        let cause = match field.read(analysis) {
            Ok(found) if found == *wanted => return None,
            Ok(found) => format!("the matrix built has {}", found.shown(Style::Report)),
            Err(cause) => cause,
        };
        Some(format!("{}: {}; {cause}", field.name, wanted.shown(Style::Report)))
    })
}

/// Some constructions have no place for a given value.
fn unmet_fill(request: &Request, data: &[i32]) -> Option<String> {
    let values = |is_diagonal: bool| {
        let is_wanted = |at: &usize| (at / request.cols == at % request.cols) == is_diagonal;
        BTreeSet::from_iter((0..data.len()).filter(is_wanted).map(|at| data[at]))
    };
    // A rank leaves lines of zeros.
    let is_cut = |found: i32| found == 0 && request.count("rank").is_some();
    let misses_diagonal = |value: &i32| {
        let found = values(true);
        !found.contains(value) || found.iter().any(|found| found != value && !is_cut(*found))
    };
    let misses_band = |&value: &i32| match value {
        0 => values(false).iter().any(|&found| found != 0),
        _ => !values(false).contains(&value),
    };
    let (key, value) = match request.diagonal_value.filter(misses_diagonal) {
        Some(value) => ("diagonal_value", value),
        None => ("off_diagonal_value", request.off_diagonal_value.filter(misses_band)?),
    };
    Some(format!("{key}: {value}; the other keys settle those elements"))
}

/// Why a request that was not met is hard or impossible, if it is for a common reason.
fn obstacle(request: &Request, band: Band) -> Option<&'static str> {
    let is_too_wide = |key, length| request.count(key) >= Some(length);
    if is_too_wide("bandwidth_lower", request.rows) || is_too_wide("bandwidth_upper", request.cols)
    {
        return Some("a bandwidth is less than the matrix's size");
    }
    if request.wants_symmetric() && request.wants_defective() {
        return Some("no symmetric matrix is defective");
    }
    let values = request.eigenvalues.as_ref()?;
    let distinct = BTreeSet::from_iter(values).len();
    let is_diagonalizable = request.wants_symmetric() || request.wants_diagonalizable();
    if [request.rows, request.cols] != [values.len(); 2] {
        Some("a matrix that has eigenvalues is square, and has as many as its order")
    } else if request.wants_defective() && distinct == values.len() {
        Some("a defective matrix has a repeated eigenvalue")
    } else if is_diagonalizable && distinct == 1 && band.is_demanded {
        Some("a diagonalizable matrix with one eigenvalue is diagonal")
    } else if request.wants_symmetric() && band.is_demanded {
        Some(
            "for a symmetric band, synth needs two eigenvalues that differ by a multiple of 2, 5 or 13",
        )
    } else {
        None
    }
}
