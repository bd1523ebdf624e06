//! What Maned lacks.

use mnc_language::Settings;

use crate::{beside_flow, check, check_with, codes, flow};

/// The messages that only `--portable` draws.
fn findings(items: &str) -> Vec<String> {
    assert!(codes(&check(items)).is_empty(), "{}", check(items).render(false));
    let script = check_with(items, Settings { is_portable: true, ..Settings::default() });
    assert_eq!(script.has_errors(), !script.diagnostics().is_empty());
    script.diagnostics().iter().map(ToString::to_string).collect()
}

#[test]
fn each_addition_is_reported() {
    let ports = Vec::from_iter((0..17).map(|n| format!("p{n}"))).join(", ");
    let sources = [
        "use std::nn;".to_owned() + &flow("a a a dense y ="),
        beside_flow("const::w: [1] = [0.5];"),
        "calc::lambda_flow f(a in 0..1, {k: 1}) { a k add y = } return y;".to_owned(),
        flow("a neg drop a 0 gt {hi: 1.0} clip y ="),
        "calc::lambda_flow f(a) { a 2 divmod y, z = } return y, z;".to_owned(),
        beside_flow("frame::t = jsonl() fill(0);\nreturn(1 sign)"),
        "calc::ml::svm fit(X, y) { features: 2, lr: 0.05 } return m;".to_owned(),
        "in::a = [[1, 2], [3, 4]];".to_owned() + &flow("a a {axis: 1} tensor_sum sub y ="),
        "in::a = [[[1]]];".to_owned() + &flow("a relu transpose y ="),
        flow(&format!("a{} y =", " relu".repeat(4096))),
        format!("calc::lambda_flow f({ports}) {{ }} return {ports};"),
    ];
    let found = Vec::from_iter(sources.iter().map(|items| findings(items).join("\n")));
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("portable", found.join("\n\n"));
    });
}

#[test]
fn what_maned_has_draws_nothing() {
    for items in [
        flow("a sign =\nsign 0 > {axis: 0} tensor_sum {lo: 0, hi: 1} clip y ="),
        "in::a = [[1, 2]];".to_owned() + &flow("a 1 add 1 2 ones sub a tensor_sum scalar_mul y ="),
        "calc::ml::pca fit(X) { components: 1 } return m, scores, loadings;".to_owned(),
        flow(&format!("a{} y =", " relu".repeat(4095))),
    ] {
        assert_eq!(findings(&items), [""; 0]);
    }
}
