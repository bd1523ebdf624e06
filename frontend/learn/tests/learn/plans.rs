//! The steps that a fit becomes.

use mnc_graph::{NodeKind, Program};
use mnc_ops::{Family, Key, OpKind};

use crate::compile;

const DEVICES: &str = "device::a { host = \"local\" }; device::b { host = \"local\" };";

fn rounds(program: &Program) -> Vec<String> {
    let steps = program.plan.steps.iter().filter(|step| step.name.contains("#r"));
    steps.map(|step| format!("{} x{} on {:?}", step.name, step.passes, step.device)).collect()
}

#[test]
fn a_sweep_takes_turns_among_the_devices_and_only_rounds_leave() {
    let fit =
        "calc::ml::svm fit(X, y) @device(b, a) { features: 2, iters: [1, 200, 101], budget: 256 }
        return m0, m1, m2;";
    let program = compile(2, &format!("{DEVICES}{fit}"));
    assert_eq!(
        rounds(&program),
        [
            "fit#c0#r0 x1 on Some(1)",
            "fit#c1#r0 x40 on Some(0)",
            "fit#c2#r0 x16 on Some(1)",
            "fit#c2#r1 x1 on Some(1)"
        ]
    );
    assert_eq!(program.plan.steps.iter().filter(|step| step.device.is_some()).count(), 4);
    let listed = program.plan.steps.iter().filter(|step| step.is_listed());
    assert_eq!(Vec::from_iter(listed.map(|step| step.returns.join(" "))), ["m0 m1 m2"]);
}

#[test]
fn local_rounds_compile_once() {
    let program = compile(2, "calc::ml::svm fit(X, y) { features: 2, iters: 100000 } return m;");
    assert_eq!(rounds(&program), ["fit#c0#r0 x100000 on None"]);
}

#[test]
fn every_round_suits_a_worker_of_the_first_abi() {
    for (fit, most_values) in [
        ("linear_regression fit(X, y) @device(a) { features: 9, l2: 1, budget: 256 }", 256),
        ("logistic_regression fit(X, y) @device(a) { features: 9, budget: 256 }", 256),
        ("svm fit(X, y) @device(a) { features: 9, iters: 9999 }", 4096),
        ("xgboost fit(X, y) @device(a) { features: 64, depth: 6, bins: 16, l2: 7 }", 4096),
        ("hmm fit(O) @device(a) { symbols: 64, steps: 64, states: 16 }", 4096),
    ] {
        let Program { plan, flows } = compile(3, &format!("{DEVICES}calc::ml::{fit} return m;"));
        let routed = plan.steps.iter().position(|step| step.device.is_some()).unwrap();
        let nodes = &flows[routed].nodes;
        let mut tensors = 0;
        for node in nodes {
            let NodeKind::Apply { op, .. } = node.kind else {
                tensors += 1;
                continue;
            };
            let needs_v2 = matches!(op.kind, OpKind::Reshape | OpKind::Split | OpKind::Batchnorm)
                || matches!(op.kind.family(), Family::Reduction(_))
                    && op.given(Key::Axis).is_some();
            assert!(op.kind.opcode().is_some() && !needs_v2, "{fit}: {op:?}");
        }
        assert!(tensors <= 16 && nodes.len() <= most_values, "{fit}: {tensors}, {}", nodes.len());
    }
}
