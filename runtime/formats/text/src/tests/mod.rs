mod csv;
mod decimal;
mod files;
mod json;
mod layouts;

use mnc_graph::{Scale, Tensor};

/// A range that clamps nothing that fits int32.
fn unbounded(places: u32) -> Scale {
    Scale { places, lowest: i64::MIN, highest: i64::MAX }
}

fn tensor(shape: &[i64], data: &[i32]) -> Tensor {
    Tensor::new(shape.to_vec(), data.to_vec()).unwrap()
}

/// Values of every magnitude.
fn random_tensor(random: &mut fastrand::Rng, shape: &[i64]) -> Tensor {
    let count = shape.iter().product();
    tensor(shape, &Vec::from_iter((0..count).map(|_| random.i32(..) >> random.u32(..32))))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, words: &str) {
    let message = outcome.expect_err(words);
    assert!(message.contains(words), "wanted \"{words}\" in: {message}");
}
