//! Shapes and ranges in the source.

use crate::{beside_flow, compile, flow, snapshot};

/// What each parameter of each flow is promised.
fn promised(items: &str) -> Vec<String> {
    let parameters = compile(items).flows.into_iter().flat_map(|flow| flow.parameters);
    parameters.map(|parameter| parameter.promise.to_string()).collect()
}

#[test]
fn an_input_and_a_parameter_take_every_form() {
    for (written, meant) in [
        (": [?, 64]", "[?x64]"),
        (": scalar", "scalar"),
        (" in -127..127", "in -127..127"),
        (": [0] in -1..0.5", "[0] in -100..50"),
    ] {
        assert_eq!(promised(&beside_flow(&format!("in::a{written} = csv();"))), [meant]);
        assert_eq!(promised(&format!("calc::lambda_flow f(a{written}) {{ }} return a;")), [meant]);
    }
}

#[test]
fn all_that_is_declared_of_a_value_holds_in_every_flow() {
    let items = "in::x: [?, 3] in 0..9 = csv();
        calc::lambda_flow f(x: [2, ?] in 5..20) { x y = } return y;
        calc::lambda_flow g(y: [2, 3], {k: 1}) { x y add k add z = } return z;";
    assert_eq!(promised(items), ["[2x3] in 5..9", "[2x3]", "[2x3] in 5..9"]);
    assert_eq!(compile(items).plan.steps[0].promises.len(), 1);
}

#[test]
fn refusals() {
    let input = |declaration: &str| beside_flow(&format!("in::a{declaration} = csv();"));
    let helper = "calc::lambda_flow g(p: [2]) { } return p;\n";
    snapshot(
        "declarations",
        &[
            (input(": [-1, 4]"), "E108"),
            (input(": [100000, 100000]"), "E108"),
            (input(" in 0..5000000000"), "E108"),
            (input(" in 2..1.5"), "E108"),
            (input(": 3"), "EPARSE"),
            (input(": [n]"), "EPARSE"),
            (input(" in 0.5"), "EPARSE"),
            (beside_flow("const::m: [2] = dqt(\"m.dqt\");"), "E108"),
            (
                "in::a: [2] = csv();\ncalc::lambda_flow f(a: [3] in 0..1) { } return a;".into(),
                "E108",
            ),
            (helper.to_owned() + &flow("a g y ="), "W105"),
        ],
    );
}
