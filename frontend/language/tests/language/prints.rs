//! What a top-level `return(...)` prints.

use mnc_graph::{Print, Program, Wire};
use mnc_language::{Script, Settings};

use crate::graphs::{expression, plan};
use crate::{HEADER, check, codes, compile};

const FLOWS: &str = "in::a = 1; in::k = 2; in::y = 3;
calc::lambda_flow pair(p) { p k add r = } return r, p;
calc::lambda_flow f(a) { a pair y, w = } return y, w;
calc::lambda_flow g(y) { y relu z = } return z;
";

fn printed(program: &Program) -> Vec<String> {
    let show = |print: &Print| match print {
        Print::Line(text) => text.clone(),
        Print::Value { label, value } => {
            let &Wire::Return { step, position } = value else { panic!("{label} is an input") };
            let flow = &program.flows[step];
            format!("{label} = {}", expression(flow, flow.returns[position].value))
        }
    };
    program.plan.prints.iter().map(show).collect()
}

#[test]
fn strings_and_values_print_in_source_order() {
    let statements = "return('one'); return(z); y a sub d =; -1 sqrt unused =; 'two' s =
        return(s); return(d  g); a pair d, e =; return([1, # first\n 2] d e add mul)";
    let program = compile(&format!("{FLOWS}{statements}"));
    let last = "[1, 2] d e add mul = mul([2][1, 2], add(add(a, k), a))";
    assert_eq!(printed(&program), ["one", "z = z", "two", "d g = relu(sub(y, a))", last]);
    let steps = "step f(in::a, in::k)\nstep g(f.y)\nstep return::top(f.y, g.z, in::a, in::k)";
    assert!(plan(&program).ends_with(steps), "{}", plan(&program));
    assert!(program.flows[2].is_internal);
    assert_eq!(program.flows[2].nodes.len(), 10);
}

#[test]
fn only_a_printed_value_adds_a_flow() {
    let program = compile(&format!("{FLOWS}a g b =; b memory::write; return('done')"));
    assert_eq!(printed(&program), ["done"]);
    assert_eq!(program.flows.len(), 2);
}

#[test]
fn one_flow_leaves_out_the_prints_that_need_another() {
    let source = format!("{HEADER}{FLOWS}return(y); return(z k add); return('end')");
    let script = Script::check_with(
        "test.mnd",
        &source,
        Settings { only_flow: Some("g"), ..Settings::default() },
    );
    assert_eq!(script.render(false), "");
    let program = script.compile(Some("g")).unwrap();
    assert_eq!(printed(&program), ["z k add = add(z, k)", "end"]);
    assert!(program.plan.inputs[1].is_needed);
}

#[test]
fn what_cannot_be_computed_draws_a_warning_and_spares_the_other_prints() {
    for (statements, reason) in [
        ("return('s' 1 add)", "''s'' gives no tensor"),
        ("return(a[0])", "'a[0]' gives no tensor"),
        ("return(a drop)", "'a drop' gives no tensor"),
        ("return(a pair)", "'pair' gives no tensor"),
        ("return(memory::W)", "'memory::W' gives no tensor"),
        ("return(b); a b =; b memory::write", "'b' gives no tensor"),
        ("return(r)", "only a helper returns 'r'"),
        ("return(a a mul exp)", "square of the program's scale"),
        ("return(a {lo: 2, hi: 1} clip)", "clip' gives no tensor"),
        ("return(a a ml_fit)", "'ml_fit' needs one of the algorithms"),
    ] {
        let script = check(&format!("{FLOWS}{statements}; return(k)"));
        assert_eq!(codes(&script), ["WPARSE"], "{}", script.render(false));
        assert!(script.render(false).contains(reason), "{}", script.render(false));
        assert_eq!(printed(&script.compile(None).unwrap()), ["k = k"]);
    }
    assert_eq!(codes(&check(&format!("{FLOWS}frame::t = jsonl(); return(t)"))), ["WPARSE"]);
}

#[test]
fn prints_past_a_limit_do_not_refuse_the_program() {
    let passes = format!("repeat(256):\na{} a =\nend", " relu".repeat(256));
    let long =
        format!("calc::lambda_flow t(a) {{ {passes} }} return a;\nreturn(a{})", " t".repeat(8));
    let doubling = "@unroll(11) calc::lambda_flow t(a) { a t a t add u = } return u;\n";
    let deep = format!("{doubling}return(a{})", " t".repeat(400));
    for statements in [long, deep] {
        let script = check(&format!("{FLOWS}{statements}"));
        assert_eq!(codes(&script), ["WPARSE"], "{}", script.render(false));
        assert!(script.compile(None).unwrap().plan.prints.is_empty());
    }
}

#[test]
fn each_random_site_has_its_own_stream() {
    let program = compile(&format!("{FLOWS}return(1 1 random); return(1 1 random)"));
    assert_ne!(printed(&program)[0], printed(&program)[1]);
}
