use mnc_graph::Tensor;
use serde_json::{Value, json};

use super::matrices::from_fn;
use super::{assert_refused, descriptor, square};
use crate::Profile;
use crate::value::general;

#[test]
fn a_descriptor_has_every_field_in_order() {
    let profile = Profile::of("b", &square(&[0, 1, 0, 0, 0, 1, 0, 0, 0])).unwrap();
    assert_eq!(profile.descriptors(), [include_str!("shift.json").replace('\n', "")]);
}

#[test]
fn equal_planes_share_a_report_but_not_a_descriptor() {
    let data = [[1, 2, 3, 4], [1, 2, 3, 4], [5, 0, 0, 5]].concat();
    let profile = Profile::of("cube", &Tensor::new(vec![3, 2, 2], data).unwrap()).unwrap();
    let parsed = |text: &String| serde_json::from_str::<Value>(text).unwrap();
    let planes = Vec::from_iter(profile.descriptors().iter().map(parsed));
    let summary =
        |plane: &Value| json!([plane["basic_id"]["name"], plane["linear_algebra"]["trace"]]);
    let expected = json!([["cube[0]", 5], ["cube[1]", 5], ["cube[2]", 10]]);
    assert_eq!(Value::from_iter(planes.iter().map(summary)), expected);

    let report = profile.report();
    let titles =
        Vec::from_iter(report.lines().filter_map(|line| line.strip_prefix("Matrix Profile: ")));
    assert_eq!(titles, ["cube[0..1]", "cube[2]"]);
    let spectral =
        "[spectral] (approximate)\n  note: approximate (QR iteration)\n  computed: true\n";
    assert!(
        report.contains(spectral) && report.contains("  eigenvalues: [-0.3723, 5.372]\n"),
        "{report}"
    );
}

#[test]
fn tier_2_is_left_out_above_its_limit() {
    let found = descriptor(&from_fn(257, 257, |i, j| i32::from(i == j)));
    assert_eq!(found["linear_algebra"]["determinant_exact_value"], "1");
    assert_eq!(found["linear_algebra"].get("rank"), None);
    assert_eq!(found["positivity"], json!({"_confidence": "undetermined"}));
    assert_eq!(found["special_properties"], json!({"_confidence": "undetermined"}));
    assert_eq!(found["decompositions"].get("supports_cholesky"), None);
    assert_eq!(found["decompositions"]["supports_eigendecomposition"], true);
    assert_eq!(found["taxonomy"]["forbids"], json!(["defective", "singular"]));
}

#[test]
fn a_negated_matrix_is_definite_the_other_way() {
    // The first has an eigenvalue too near zero for binary64 to place.
    let nearly_singular = [433_494_437, 701_408_733, 701_408_733, 1_134_903_170];
    for (data, expected) in [
        (nearly_singular, [true, true, false]),
        ([1, 2, 2, 4], [false, true, false]),
        ([701_408_733, 1_134_903_170, 1_134_903_170, 1_836_311_903], [false, false, true]),
    ] {
        let found = descriptor(&square(&data.map(|value| -value)))["positivity"].take();
        let keys = ["is_negative_definite", "is_negative_semidefinite", "is_indefinite"];
        assert_eq!(keys.map(|key| found[key] == true), expected, "{data:?}");
    }
}

#[test]
fn conditioning_is_graded() {
    for (data, number, status) in [
        (&[999, 0, 0, -1][..], json!(999), "well_conditioned"),
        (&[0, 1000, 1, 0], json!(1000), "moderately_conditioned"),
        (&[1_000_000, 0, 0, 1], json!(1_000_000), "ill_conditioned"),
        (&[1, 100_000, 0, 1], Value::Null, "singular"),
        (&[1, 0, 0, 1, -2, 2, -1, 0, 0], Value::Null, "singular"),
    ] {
        let found = descriptor(&square(data))["numerical"].take();
        assert_eq!(
            (&found["condition_number"], &found["condition_status"]),
            (&number, &json!(status))
        );
    }
}

#[test]
fn only_matrices_and_stacks_of_them_have_a_profile() {
    let profile = |shape: &[i64]| {
        let data = vec![0; shape.iter().product::<i64>() as usize];
        Profile::of("a", &Tensor::new(shape.to_vec(), data).unwrap())
    };
    assert_refused(profile(&[3]), "rank 2 or 3");
    assert_refused(profile(&[1, 1, 1, 1]), "rank 2 or 3");
    assert_refused(profile(&[0, 2]), "no elements");
    assert_refused(profile(&[16385, 1, 1]), "limit of 16384 planes");
}

#[test]
fn reals_print_as_c_prints_them() {
    for (real, digits, text) in [
        (0.1, 17, "0.10000000000000001"),
        (-1e20, 17, "-1e+20"),
        (0.000_123_456, 4, "0.0001235"),
        (0.000_012_5, 4, "1.25e-05"),
        (9999.5, 4, "1e+04"),
        (100_000.0, 6, "100000"),
        (0.0, 6, "0"),
    ] {
        assert_eq!(general(real, digits), text);
    }
}
