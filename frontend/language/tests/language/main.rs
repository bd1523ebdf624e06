//! Tests of the frontend through its public interface.

mod diagnostics;
mod graphs;
mod keys;
mod limits;
mod models;
mod mutation;
mod prints;
mod recovery;

use mnc_graph::Program;
use mnc_language::Script;

const HEADER: &str = "mnd::quantmax=100; mnd::quantmin=-100; mnd::quantres=2;\n";

/// Checks the items under a header of one line, which leaves out the directives that they set.
fn check(items: &str) -> Script {
    let is_set = |directive: &str| {
        directive.split_inclusive('=').next().is_some_and(|start| items.contains(start))
    };
    let header: Vec<_> = HEADER.split_whitespace().filter(|it| !is_set(it)).collect();
    Script::check("test.mnd", &format!("{}\n{items}", header.join(" ")))
}

/// A flow `f(a)` that returns `y`.
fn flow(body: &str) -> String {
    format!("calc::lambda_flow f(a) {{\n    {}\n}} return y;", body.replace('\n', "\n    "))
}

/// The items, then a flow that is free of problems.
fn beside_flow(items: &str) -> String {
    format!("{items}\ncalc::lambda_flow f(a) {{ a y = }} return y;")
}

fn compile(items: &str) -> Program {
    let script = check(items);
    script.compile(None).unwrap_or_else(|failure| panic!("{}{failure}", script.render(false)))
}

/// The code of each diagnostic, with `-` for a refusal that has none.
fn codes(script: &Script) -> Vec<String> {
    let codes = script.diagnostics().iter().map(|diagnostic| diagnostic.code());
    codes.map(|code| code.map_or("-".to_owned(), |code| code.to_string())).collect()
}

/// Snapshots each source beside its messages, after asserting the codes that it draws.
fn snapshot(name: &str, cases: &[(String, &str)]) {
    let mut text = String::new();
    for (items, expected) in cases {
        let script = check(items);
        let messages = script.render(false);
        assert_eq!(codes(&script).join(" "), *expected, "\n{items}\n{messages}");
        text += &format!("----- source, from line 2\n{items}\n----- messages\n{messages}\n");
    }
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}
