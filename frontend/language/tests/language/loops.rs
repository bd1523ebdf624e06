//! `scan`.

use crate::{compile, flow, ops, snapshot};

/// A flow `step(s, x)`, then a flow with this body.
fn scanning(step: &str, body: &str) -> String {
    format!("calc::lambda_flow step(s, x) {{ {step} t = }} return t, t;\n{}", flow(body))
}

#[test]
fn the_graph_does_not_grow_with_the_steps() {
    let items = |steps| {
        scanning("s x add", &format!("a 3 {{flow: step, fixed: 1, steps: {steps}}} scan y ="))
    };
    let [few, many] = [10, 1_000_000].map(|steps| compile(&items(steps)).flows);
    assert_eq!((few.len(), few[0].nodes.len()), (1, many[0].nodes.len()));
    assert!(ops(&items(10)).ends_with("add, scan_next, scan_last"));
}

#[test]
fn mistakes() {
    let called = |body| scanning("s x add", body);
    snapshot(
        "loops",
        &[
            (flow("0 a scan y ="), "E107"),
            (called("0 a {flow: stp} scan y ="), "E110"),
            (called("0 a {flow: step, cary: 1} scan y ="), "E101"),
            (called("0 a {flow: step, carry: -1} scan y ="), "E102"),
            (called("0 a {flow: step, carry: 2, fixed: 1} scan y ="), "E110"),
            (called("0 a {flow: step, fixed: 1} scan y ="), "E110"),
            (called("0 a {flow: step} scan relu y ="), "EPARSE"),
            (called("a {flow: step} scan y ="), "EPARSE"),
            (scanning("x range tensor_sum s add", "0 a {flow: step} scan y ="), "E110"),
        ],
    );
}
