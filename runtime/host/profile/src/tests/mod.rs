mod descriptor;
mod matrices;
// The interpreter's crate would bring the whole host along, and this one file needs none of it.
#[path = "../../../../oracle/src/profile.rs"]
mod oracle;
mod path;
mod spectrum;
mod synth;
mod vector;

use mnc_graph::Tensor;
use serde_json::Value;

use crate::Profile;

fn square(data: &[i32]) -> Tensor {
    let side = data.len().isqrt() as i64;
    Tensor::new(vec![side, side], data.to_vec()).unwrap()
}

fn descriptor(matrix: &Tensor) -> Value {
    serde_json::from_str(&Profile::of("a", matrix).unwrap().descriptors()[0]).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, words: &str) {
    let message = result.err().expect("a refusal");
    assert!(message.contains(words), "{message}");
}
