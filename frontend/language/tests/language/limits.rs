//! Large programs within the limits compile, and those past one are refused with its name.

use mnc_graph::{Failure, Source};
use mnc_language::{
    MAX_COPIED_BYTES, MAX_EXPANSION_STEPS, MAX_GRAPH_BYTES, MAX_NAME_BYTES, MAX_NESTING, MAX_PORTS,
    MAX_SOURCE_BYTES, MAX_TOKENS, MAX_VALUES, Script,
};

use crate::{beside_flow, check, codes, compile, flow};

#[track_caller]
fn assert_refused_at(script: &Script, limit: usize) {
    assert_eq!(codes(script), ["ELIMIT"], "{}", script.render(false));
    assert!(script.render(false).lines().next().unwrap().contains(&format!(" {limit}")));
}

#[test]
fn source_size() {
    assert_refused_at(
        &Script::check("test.mnd", &" ".repeat(MAX_SOURCE_BYTES + 1)),
        MAX_SOURCE_BYTES,
    );
}

#[test]
fn token_count() {
    // No message may show the secret that follows, which the lexer never reached.
    let script = check(&(";".repeat(MAX_TOKENS - 19) + "device::d { pass = 'hidden' }"));
    assert_refused_at(&script, MAX_TOKENS);
    assert!(!script.render(false).contains("hidden"));
}

#[test]
fn strings_that_are_used_again() {
    let text = "x".repeat(MAX_COPIED_BYTES / 1024);
    for (first, again) in [
        (format!("'{text}' s =;"), "return(s);"),
        (format!("in::t = tokens('t', '{text}');"), "out::y = tokens('#');"),
    ] {
        let uses: String = (0..1025).map(|n| again.replace('#', &n.to_string())).collect();
        assert_refused_at(&check(&beside_flow(&(first + &uses))), MAX_COPIED_BYTES);
    }
}

#[test]
fn the_size_of_all_flows() {
    let name = "n".repeat(MAX_NAME_BYTES);
    let helper =
        format!("calc::lambda_flow h(a) {{ a{} {name} = }} return {name};", " relu".repeat(4000));
    let caller = |n| format!("calc::lambda_flow f{n}(a) {{ a h y{n} = }} return y{n};");
    let list = |prefix| Vec::from_iter((0..256).map(|n| format!("{prefix}{n}"))).join(",");
    let sweep = format!(
        "calc::ml::hmm {name}(a) {{ symbols: 2, steps: 64, seed: [{}] }} return {};",
        list(""),
        list("m")
    );
    for items in [helper + &(0..64).map(caller).collect::<String>(), sweep] {
        let Err(Failure::Refused(message)) = check(&items).compile(None) else { panic!() };
        assert!(message.contains("ELIMIT"), "{message}");
        assert!(message.contains(&format!("limit of {MAX_GRAPH_BYTES} bytes")), "{message}");
    }
}

#[test]
fn nesting() {
    let literal =
        |rank| beside_flow(&format!("in::a = {}1{};", "[".repeat(rank), "]".repeat(rank)));
    let default = compile(&literal(MAX_NESTING)).plan.inputs.remove(0).default;
    assert!(
        matches!(default, Some(Source::Literal(tensor)) if tensor.shape().len() == MAX_NESTING)
    );
    assert_refused_at(&check(&literal(MAX_NESTING + 1)), MAX_NESTING);
    for bracket in ["[", "(", "{"] {
        assert_refused_at(&check(&bracket.repeat(100_000)), MAX_NESTING);
    }
}

#[test]
fn name_length() {
    assert_refused_at(
        &check(&flow(&format!("a y, {} =", "n".repeat(MAX_NAME_BYTES + 1)))),
        MAX_NAME_BYTES,
    );
}

#[test]
fn a_literal_is_one_token() {
    let row = format!("[{}],", "-123,".repeat(1100));
    let default = compile(&beside_flow(&format!("in::a = [{}];", row.repeat(1000))))
        .plan
        .inputs
        .remove(0)
        .default;
    assert!(matches!(default, Some(Source::Literal(tensor)) if tensor.shape() == [1000, 1100]));
}

#[test]
fn only_live_values_count() {
    let chain = |ops: usize| format!("repeat(256):\na{} a =\nend\n", " relu".repeat(ops / 256));
    assert!(!check(&flow(&format!("a y =\n{}", chain(MAX_VALUES)))).has_errors());
    assert_refused_at(&check(&flow(&format!("{}a y =", chain(MAX_VALUES)))), MAX_VALUES);
}

#[test]
fn a_hundred_thousand_values_and_constants_compile() {
    let line = |n: usize| format!("v{n} m.w{} {{step: {}}} g v{} =\n", n % 20_000, n % 7, n + 1);
    let body = format!("a v0 =\n{}v50000 y =", String::from_iter((0..50_000).map(line)));
    let helper = "calc::lambda_flow g(p, w, {step}) { p w add step sub q = } return q;";
    let program = compile(&format!("const::m = dqt('m');\n{helper}\n{}", flow(&body)));
    assert_eq!(program.flows[0].nodes.len(), 1 + 20_000 + 7 + 100_000);
}

#[test]
fn repeated_statements() {
    let repeat = |statements: usize| {
        let body: String = (0..statements).map(|n| format!("v{n} v{n} =\n")).collect();
        let inputs: String = (0..statements).map(|n| format!("in::v{n} = 0;\n")).collect();
        check(&(inputs + &flow(&format!("repeat(256):\n{body}end\na y ="))))
    };
    assert!(!repeat(16).has_errors());
    assert_refused_at(&repeat(17), 4096);
}

#[test]
fn only_a_flow_that_runs_is_held_to_the_limit_on_parameters() {
    let names = |joint| (0..=MAX_PORTS).map(|n| format!("p{n}")).collect::<Vec<_>>().join(joint);
    let helper =
        format!("calc::lambda_flow h({}) {{ {} r = }} return r;\n", names(", "), names(" "));
    let script = check(&(helper + &flow(&format!("{}h y =", "a ".repeat(MAX_PORTS + 1)))));
    assert!(script.compile(None).is_ok());
    assert!(
        matches!(script.compile(Some("h")), Err(Failure::Refused(message)) if message.contains("ELIMIT"))
    );
}

/// Flows `h0` to `hN`, each of which runs `calls` with `h` standing for the one before.
fn helper_chain(length: usize, calls: &str) -> String {
    let link = |n: usize| {
        let terms = calls.replace('h', &format!("h{}", n - 1));
        format!("calc::lambda_flow h{n}(a) {{ a {terms} y = }} return y;\n")
    };
    "calc::lambda_flow h0(a) { } return a;\n".to_owned()
        + &(1..length).map(link).collect::<String>()
}

#[test]
fn deep_calls_use_no_native_stack() {
    assert_eq!(compile(&helper_chain(20_000, "h")).flows.len(), 1);
}

#[test]
fn exponential_expansion_is_refused_even_if_it_defines_no_value() {
    assert_refused_at(&check(&helper_chain(100, "h h")), MAX_EXPANSION_STEPS);
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    for line in ["a relu\n", "$\n", "unbound y =\n"] {
        let script = check(&flow(&line.repeat(20_000)));
        assert!(script.diagnostics().len() <= 200);
        assert!(script.render(false).ends_with("not shown\n"), "{line}");
    }
}
