//! `synth`: builds one matrix from a request's keys, and checks every key against its profile.

mod band;
mod fill;
mod request;

use mnc_graph::{Requirement, Tensor};
use mnc_properties::TIER_2_SIDE;
use mnc_properties::matrix::Matrix;

use self::request::Request;
use crate::analysis::Analysis;
use crate::value::{Style, Value};

pub fn synth(settings: &[(String, Requirement)]) -> Result<Tensor, String> {
    let request = Request::parse(settings)?;
    let (rows, cols) = (request.rows, request.cols);
    let data = fill::matrix(&request, band::Band::of(&request));
    let analysis = Analysis::of(Matrix { data: &data, rows, cols })?;
    for (field, wanted) in &request.checks {
        let cause = match field.read(&analysis) {
            Ok(found) if found == *wanted => continue,
            Ok(found @ Value::Bool(false)) if rows.max(cols) > TIER_2_SIDE => format!(
                "the matrix built has {}, and nothing of tier 2 holds above {TIER_2_SIDE} x {TIER_2_SIDE}",
                found.shown(Style::Report)
            ),
            Ok(found) => format!("the matrix built has {}", found.shown(Style::Report)),
            Err(cause) => cause,
        };
        return Err(format!(
            "synth cannot meet {}: {}; {cause}",
            field.name,
            wanted.shown(Style::Report)
        ));
    }
    let shape = request.depth.into_iter().chain([rows, cols]).map(|length| length as i64).collect();
    let planes = data.repeat(request.depth.unwrap_or(1));
    Ok(Tensor::new(shape, planes).expect("a request's limit is below a tensor's"))
}
