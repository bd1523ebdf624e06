//! A fit that goes wrong gives no model, and a sound one does.

use mnc_graph::Overflow;

use crate::descent::PUBLISHED;
use crate::{assert_refused, examples, run, run_with};

fn linear(keys: &str, returns: &str) -> String {
    format!("calc::ml::linear_regression fit(X, y) {{ {keys} }} return {returns};")
}

#[test]
fn each_fault_is_named() {
    let line = "in::X = [[100], [200], [300], [400]]; in::y = [100, 200, 300, 400];";
    let boost = |keys| format!("calc::ml::xgboost fit(X, y) {{ features: 1, {keys} }} return m;");
    let classes =
        |algorithm| format!("calc::ml::{algorithm} fit(X, y) {{ features: 1 }} return m;");
    for (data, fit, words) in [
        (line, linear("features: 1, lr: 90, iters: 5", "m"), "lower lr (now 90, that is 0.90)"),
        (line, linear("features: 1, lr: 90", "m"), "wrapped around int32"),
        // It neither converges nor grows.
        (line, linear("features: 1, lr: 50", "m"), "diverged"),
        // The slope's gain hides the intercept's growth from the loss.
        (
            "in::X = [[-70], [70], [-70], [70]]; in::y = [-900, 1100, -900, 1100];",
            linear("features: 1, lr: 52, iters: 4, standardize: false", "m"),
            "swing back and forth",
        ),
        ("in::X = [[0], [100000]]; in::y = [0, 100];", linear("features: 1", "m"), "quantmax"),
        (
            "in::X = [[30000], [30000], [30000]]; in::y = [30000, 30000, 30000];",
            linear("features: 1, standardize: false, lr: 1", "m"),
            "wrapped",
        ),
        (
            "in::X = [[0], [9]]; in::y = [0, 90000];",
            linear("features: 1", "m, loss, scale, before"),
            "cannot give 'before'",
        ),
        (line, classes("svm"), "labels other than -1 and 1"),
        (line, classes("logistic_regression"), "labels other than 0 and 1"),
        (line, classes("xgboost"), "labels other than 0 and 1"),
        ("in::X = [[-2000000000], [2000000000]]; in::y = [0, 100];", boost(""), "spans 2^31"),
        (
            "in::X = [[0], [0], [0]]; in::y = [0, 100, 100];",
            boost("eta: 900, l2: 0, rounds: 1"),
            "lower eta",
        ),
    ] {
        assert_refused(2, &format!("{data}{fit}"), words);
    }
}

#[test]
fn a_stalled_fit_keeps_its_model() {
    let items =
        format!("in::X = [[0], [100]]; in::y = [0, 2];{}", linear("features: 1, lr: 1", "m"));
    let run = run(2, &items);
    run.says("stalled");
    assert_eq!(run.payload("m"), [0, 0, 50, 50]);
}

#[test]
fn a_loss_is_exact_where_a_square_leaves_int32() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let count = random.usize(1..400);
        let mut labels = Vec::from_iter((0..count).map(|_| random.i64(-20_000..20_000)));
        labels[0] = random.i64(-900_000..900_000);
        let fit = linear("features: 1, iters: 0", "m, loss");
        let items = format!("in::X = {count} 1 ones; in::y = {labels:?}; {fit}");
        let exact = labels.iter().map(|label| label * label).sum::<i64>() / count as i64;
        match i32::try_from(exact) {
            Ok(exact) => assert_eq!(run(2, &items).data("loss"), [exact]),
            Err(_) => assert_refused(2, &items, "cannot give 'loss'"),
        }
    }
}

/// Linear descent or the svm without standardizing, in checked arithmetic. `None` if an op wraps.
fn checked(
    is_svm: bool,
    unit: i64,
    rows: &[Vec<i32>],
    labels: &[i64],
    keys: [i64; 3],
) -> Option<Vec<i64>> {
    let [iters, lr, l2] = keys;
    let fit = |exact: i64| i32::try_from(exact).ok().map(i64::from);
    let residuals = |weights: &[i64]| {
        let residual = |(row, &label): (&Vec<i32>, &i64)| {
            let score = fit(row.iter().zip(weights).map(|(&x, w)| i64::from(x) * w).sum())? / unit;
            match is_svm {
                true => Some(if fit(label * score)? < unit * unit { -label } else { 0 }),
                false => fit(score - label),
            }
        };
        rows.iter().zip(labels).map(residual).collect::<Option<Vec<_>>>()
    };
    let mut weights = vec![0; rows[0].len()];
    for _ in 0..iters {
        let residuals = residuals(&weights)?;
        for (feature, weight) in weights.iter_mut().enumerate() {
            let terms = rows.iter().zip(&residuals).map(|(row, r)| i64::from(row[feature]) * r);
            let gradient = fit(fit(terms.sum())? / unit + fit(*weight * l2)? / unit)?;
            *weight = fit(*weight - fit(gradient * lr)? / unit)?;
        }
    }
    residuals(&weights).map(|_| weights)
}

#[test]
fn a_descent_is_refused_as_wrapped_exactly_if_an_op_wraps() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut wrapped, mut answered) = (0, 0);
    for seed in 0..400 {
        let (places, is_svm) = (random.u32(..=3), random.bool());
        let unit = 10_i64.pow(places);
        let mut scale = |bits| 1_i64 << random.u32(..bits);
        let (reach, label, lr, l2) = (scale(18), scale(24), scale(12), scale(16) - 1);
        let (rows, classes) = examples(seed, random.usize(1..30), 3, reach as i32);
        let size = if is_svm { unit } else { label };
        let labels = Vec::from_iter(classes.iter().map(|&up| if up { size } else { -size }));
        let (iters, l2) = (random.i64(1..6), l2 * random.i64(0..2));
        let items = format!(
            "in::X = {rows:?}; in::y = {labels:?};
            calc::ml::{} fit(X, y) {{ features: 3, iters: {iters}, lr: {lr}, l2: {l2},
                standardize: false, fit_intercept: false }} return m;",
            if is_svm { "svm" } else { "linear_regression" }
        );
        let Some(expected) = checked(is_svm, unit, &rows, &labels, [iters, lr, l2]) else {
            assert_refused(places, &items, "wrapped around int32");
            wrapped += 1;
            continue;
        };
        match run_with(Overflow::Wrap, places, &items) {
            Ok(run) => {
                assert!(run.payload("m").iter().map(|&w| i64::from(w)).eq(expected), "{items}");
                answered += 1;
            }
            Err(failure) => assert!(failure.to_string().contains("diverged: "), "{failure}{items}"),
        }
    }
    assert!(wrapped > 50 && answered > 50, "{wrapped}, {answered}");
}

#[test]
fn a_sweep_reports_every_configuration_and_has_no_model_of_a_failed_one() {
    let sweep =
        PUBLISHED.to_owned() + &linear("features: 2, iters: 400, lr: [5, 50]", "a, la, b, lb");
    let run = run_with(Overflow::Wrap, 2, &sweep).unwrap();
    run.says("'fit' for 'b' diverged");
    assert_eq!((run.payload("a")[0], run.data("la")), (377, &[16][..]));
    assert!(run.data("b").is_empty() && run.data("lb")[0] > 393750);

    let reader =
        |model| format!("calc::lambda_flow f({model}, X) {{ {model} X ml_predict p = }} return p;");
    run_with(Overflow::Wrap, 2, &(sweep.clone() + &reader("a"))).unwrap();
    assert_refused(
        2,
        &(sweep + &reader("b")),
        "flow 'f': there is no model 'b': 'fit' for 'b' diverged",
    );
    let hopeless = PUBLISHED.to_owned() + &linear("features: 2, lr: [50, 90]", "a, b");
    assert_refused(2, &hopeless, "\nerror: 'fit' for 'b' diverged");
}

#[test]
fn a_decimal_is_the_real_number_and_makes_its_whole_list_real() {
    let models = |keys| {
        let fit = linear(&format!("features: 2, {keys}"), "a, b");
        let run = run(2, &format!("{PUBLISHED}{fit}"));
        ["a", "b"].map(|name| run.data(name).to_vec())
    };
    assert_eq!(models("lr: 0.025, l2: [0.5, 2]"), models("lr: 3, l2: [50, 200]"));
}

/// Symbol 0 draws the visits to state 0, which holds about two thirds of them.
#[test]
fn an_hmm_is_refused_only_once_a_state_has_too_many_visits() {
    let items = |count| {
        format!(
            "in::O = {count} 64 zeros;
            calc::ml::hmm fit(O) {{ symbols: 2, steps: 64, iters: 1 }} return m;"
        )
    };
    run(3, &items(3400));
    assert_refused(3, &items(6000), "use at most 3355 sequences");
}
