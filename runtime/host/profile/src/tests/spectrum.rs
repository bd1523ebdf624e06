use fastrand::Rng;
use mnc_graph::Tensor;
use serde_json::{Value, json};

use super::matrices::{at, disguised, from_fn, jordan_form, outer, random};
use super::{descriptor, square};

fn spectral(matrix: &Tensor) -> Value {
    descriptor(matrix)["spectral"].take()
}

#[track_caller]
fn assert_near(found: &Value, expected: &[f64]) {
    let found =
        Vec::from_iter(found.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()));
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * b.abs().max(1.0);
    let are_near = found.len() == expected.len() && found.iter().zip(expected).all(is_near);
    assert!(are_near, "{found:?} is not {expected:?}");
}

#[test]
fn a_disguised_jordan_form_is_recovered_exactly() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let count = rng.usize(1..6);
        let mut blocks = Vec::from_iter((0..count).map(|_| (7 * rng.i32(-1..=1), rng.usize(1..5))));
        let found = spectral(&disguised(&jordan_form(&blocks), &mut rng));
        blocks.sort_by_key(|&(value, size)| (value, std::cmp::Reverse(size)));
        let expected =
            blocks.iter().map(|(value, size)| json!({"eigenvalue": value, "size": size}));
        assert_eq!(found["jordan_blocks"], Value::from_iter(expected));
        assert_eq!(found["_confidence"], "exact");
    }
}

#[test]
fn eigenvalues_of_equal_magnitude_are_found() {
    let found = spectral(&square(&[0, 0, -2, 0, -1, 0, 0, 0, -2, 0, 0, 0, 0, 0, -1, 0]));
    assert_eq!(found["eigenvalues"], json!([-2, 0, 0, 2]));
    let found = spectral(&square(&[0, 2, 1, 0]));
    assert_eq!(found["note"], "approximate (QR iteration)");
    assert_near(&found["eigenvalues"], &[-2_f64.sqrt(), 2_f64.sqrt()]);
}

#[test]
fn the_second_difference_has_its_closed_form() {
    let side = 40;
    let matrix = from_fn(side, side, |i, j| [2, -1].get(i.abs_diff(j)).copied().unwrap_or(0));
    let angle = |k: usize| k as f64 * std::f64::consts::PI / (side + 1) as f64;
    let expected = Vec::from_iter((1..=side).map(|k| 2.0 - 2.0 * angle(k).cos()));
    let found = descriptor(&matrix);
    assert_eq!(found["spectral"]["note"], "real (Jacobi, symmetric)");
    assert_near(&found["spectral"]["eigenvalues"], &expected);
    assert_near(
        &json!([found["numerical"]["condition_number"]]),
        &[expected[side - 1] / expected[0]],
    );
    assert_near(&spectral(&disguised(&matrix, &mut Rng::with_seed(4)))["eigenvalues"], &expected);
}

#[test]
fn repeated_irrational_eigenvalues_keep_their_blocks() {
    let (root, mut rng) = (2_f64.sqrt(), Rng::with_seed(5));
    for (links, sizes) in [([0, 0], &[1, 1, 1][..]), ([1, 0], &[2, 1]), ([1, 1], &[3])] {
        let matrix = from_fn(6, 6, |i, j| match j.wrapping_sub(i) {
            _ if i / 2 == j / 2 => [[0, 2], [1, 0]][i % 2][j % 2],
            2 => links[i / 2],
            _ => 0,
        });
        let found = spectral(&disguised(&matrix, &mut rng));
        assert_near(&found["eigenvalues"], &[-root, -root, -root, root, root, root]);
        let blocks = found["jordan_blocks"].as_array().unwrap().iter();
        assert_eq!(
            Value::from_iter(blocks.map(|block| block["size"].clone())),
            json!(sizes.repeat(2))
        );
    }
}

#[test]
fn an_integer_eigenvalue_is_exact_among_others() {
    let found = spectral(&square(&[1, 0, 0, 0, 1, 2, 0, 3, 4]));
    let one = json!({"eigenvalue": 1, "algebraic": 1, "geometric": 1, "exact": true});
    assert_eq!(found["multiplicity"][1], one);
    assert_eq!(found["multiplicity"][2]["exact"], false);
}

#[test]
fn a_complex_spectrum_is_undetermined_at_any_scale() {
    let cycle = [0, 1, 0, 0, 0, 1, 1, 0, 0];
    for data in [&[0, -1, 1, 0][..], &[i32::MAX, -1, 1, i32::MAX], &cycle] {
        let found = spectral(&square(data));
        assert_eq!(found["note"], "undetermined (QR did not converge; spectrum may be complex)");
        assert_eq!(found.get("is_defective"), None);
    }
}

#[test]
fn an_inexact_determinant_is_near_the_true_one() {
    let (side, mut rng) = (70, Rng::with_seed(6));
    let noise = random(side, side, 1, &mut rng);
    let lower =
        from_fn(side, side, |i, j| if i == j { 9 } else { i32::from(i > j) * at(&noise, i, j) });
    let product = outer(&lower, &lower);
    let exchanged = from_fn(side, side, |i, j| at(&product, side - 1 - i, j));
    let found = descriptor(&exchanged)["linear_algebra"].take();
    assert_eq!(found["determinant_exact"], false);
    assert_near(&json!([found["determinant"]]), &[-(81_f64.powi(side as i32))]);
}
