use mnc_graph::Overflow;

use crate::{examples, run, run_with, sigmoid};

pub const PUBLISHED: &str = "
    in::X = [[100,200],[200,100],[300,500],[400,200],[500,800],[600,300],[0,100],[200,700]];
    in::y = [300, 600, 400, 900, 500, 1200, 200, 0];";

#[test]
fn the_published_figures() {
    let fit = "calc::ml::linear_regression fit(X, y) { features: 2, iters: 400, lr: [2, 5, 10] }
        return m0, l0, s0, b0, m1, l1, s1, b1, m2, l2, s2, b2;";
    let run = run(2, &format!("{PUBLISHED}{fit}"));
    assert_eq!(run.data("m1")[..8], [1296974925, 1, 1, 2, 2, 1, 3, 7]);
    assert_eq!(run.payload("m0"), [370, -244, 508, 287, 362, 189, 254]);
    assert_eq!(run.payload("m1")[..3], [377, -251, 512]);
    assert_eq!(run.payload("m2")[..3], [379, -253, 513]);
    assert_eq!(["l1", "s1", "b1"].map(|name| run.data(name)), [[16], [4], [393750]]);
    assert_eq!(run.results["l1"].shape(), [1]);
    assert!(run.notes.is_empty(), "{:?}", run.notes);
}

/// The payload after `iters` steps at quantres 2, with `lr` 2 and `l2` 30.
fn plain(algorithm: &str, rows: &[Vec<i32>], labels: &[i32], flags: i32, iters: i32) -> Vec<i32> {
    let (count, features) = (rows.len() as i32, rows[0].len());
    let mut columns: Vec<Vec<i32>> =
        (0..features).map(|feature| rows.iter().map(|row| row[feature]).collect()).collect();
    let (mut means, mut deviations) = (Vec::new(), Vec::new());
    for column in columns.iter_mut().filter(|_| flags & 2 != 0) {
        let mean = column.iter().sum::<i32>() / count;
        let deviation = (column.iter().map(|x| (x - mean).pow(2)).sum::<i32>() / count).isqrt();
        column
            .iter_mut()
            .for_each(|x| *x = ((*x - mean) * 100).checked_div(deviation).unwrap_or(0));
        means.push(mean);
        deviations.push(deviation);
    }
    columns.extend((flags & 1 != 0).then(|| vec![100; rows.len()]));
    let mut weights = vec![0; columns.len()];
    for _ in 0..iters {
        let score = |row| columns.iter().zip(&weights).map(|(x, w)| x[row] * w).sum::<i32>() / 100;
        let mut scores: Vec<i32> = (0..rows.len()).map(score).collect();
        if algorithm == "logistic_regression" {
            scores = sigmoid(2, &scores);
        }
        let residual = |(z, y): (&i32, &i32)| match algorithm {
            "svm" if y * z / 100 < 100 => -y,
            "svm" => 0,
            _ => z - y,
        };
        let residuals: Vec<i32> = scores.iter().zip(labels).map(residual).collect();
        for (position, (weight, column)) in weights.iter_mut().zip(&columns).enumerate() {
            let gradient = column.iter().zip(&residuals).map(|(x, r)| x * r).sum::<i32>() / 100;
            let penalty = if position < features { 30 * *weight / 100 } else { 0 };
            *weight -= (gradient + penalty) * 2 / 100;
        }
    }
    [weights, means, deviations].concat()
}

#[test]
fn every_form_follows_the_plain_rule_however_it_is_cut() {
    let algorithms = [("linear_regression", -70), ("logistic_regression", 0), ("svm", -100)];
    for ((algorithm, negative), seed) in algorithms.into_iter().zip(0..) {
        for flags in 0..4 {
            let (mut rows, classes) = examples(seed, 20, 4, 200);
            rows.iter_mut().for_each(|row| row[1] = 35);
            let labels: Vec<_> =
                classes.iter().map(|&up| if up { 100 } else { negative }).collect();
            let expected = plain(algorithm, &rows, &labels, flags, 23);
            for (route, budget) in [("", 4096), ("@device(w)", 4096), ("@device(w)", 150)] {
                let items = format!(
                    "device::w {{ host = \"local\" }}; in::X = {rows:?}; in::y = {labels:?};
                    calc::ml::{algorithm} fit(X, y) {route} {{
                        features: 4, iters: 23, lr: 2, l2: 30, budget: {budget},
                        fit_intercept: {}, standardize: {}
                    }} return model;",
                    flags & 1 != 0,
                    flags & 2 != 0
                );
                let run = run(2, &items);
                assert_eq!(run.payload("model"), expected, "{items}");
                assert_eq!(run.data("model")[6], flags);
                assert!(run.notes.is_empty(), "{:?}", run.notes);
            }
        }
    }
}

#[test]
fn the_losses_of_the_classifiers() {
    for (algorithm, negative, before) in [("logistic_regression", 0, 2500), ("svm", -100, 10000)] {
        let items = format!(
            "in::X = [[0], [10], [190], [200]]; in::y = [{negative}, {negative}, 100, 100];
            calc::ml::{algorithm} fit(X, y) {{ features: 1 }} return model, loss, unit, before;"
        );
        let run = run(2, &items);
        assert_eq!(run.data("before"), [before]);
        assert!(run.data("loss")[0] < before / 20);
    }
}

#[test]
fn data_of_another_shape_is_refused_by_name() {
    for (rows, labels, words) in [
        ("[[1, 2, 3]]", "[1]", "'X' [1x3] and 'features: 2'"),
        ("[1, 2]", "[1]", "'X' [2]"),
        ("[[1, 2]]", "[1, 2]", "'a label for each row' from 'y' [2x1] and 'the rows of X' [1x1]"),
        ("[[1, 2], [3, 4]]", "[100]", "from 'y' [1x1] and 'the rows of X' [2x1]"),
        ("[[1, 2], [3, 4]]", "[[1, 2]]", "'one label a row' from 'a row of y' [2]"),
    ] {
        let items = format!(
            "in::X = {rows}; in::y = {labels}; calc::ml::svm fit(X, y) {{ features: 2 }} return m;"
        );
        let refusal = run_with(Overflow::Wrap, 2, &items).err().unwrap().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn saturation_changes_no_fit() {
    let fit = "calc::ml::linear_regression fit(X, y) { features: 2 } return model;";
    let run = run_with(Overflow::Saturate(-1000, 1000), 2, &format!("{PUBLISHED}{fit}")).unwrap();
    assert_eq!(run.data("model"), crate::run(2, &format!("{PUBLISHED}{fit}")).data("model"));
}
