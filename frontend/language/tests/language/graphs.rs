//! The graphs and plans that valid programs give.

use insta::assert_snapshot;
use mnc_graph::{Failure, Flow, NodeKind, Program, Scale, Source, Wire};
use mnc_language::{Script, Settings};
use mnc_ops::Key;

use crate::{HEADER, beside_flow, check, codes, compile, flow};

/// A value as a nested expression.
pub fn expression(flow: &Flow, value: usize) -> String {
    match &flow.nodes[value].kind {
        NodeKind::Parameter(position) => flow.parameters[*position].name.clone(),
        NodeKind::Literal(tensor) if tensor.shape().is_empty() => tensor.data()[0].to_string(),
        NodeKind::Literal(tensor) => format!("{:?}{:?}", tensor.shape(), tensor.data()),
        NodeKind::Apply { op, operands } => {
            let operands = operands.iter().map(|&operand| expression(flow, operand));
            let keys = op.parameters().map(|(key, value)| format!("{}={value}", key.name()));
            format!("{}({})", op.kind.name(), operands.chain(keys).collect::<Vec<_>>().join(", "))
        }
    }
}

/// What the last flow returns.
fn returns(items: &str) -> String {
    let flow = compile(items).flows.pop().unwrap();
    flow.returns.iter().map(|given| expression(&flow, given.value)).collect::<Vec<_>>().join("; ")
}

pub fn plan(Program { plan, flows }: &Program) -> String {
    let wire = |wire: &Wire| match *wire {
        Wire::Input(input) => format!("in::{}", plan.inputs[input].name),
        Wire::Return { step, position } => {
            format!("{}.{}", plan.steps[step].name, plan.steps[step].returns[position])
        }
    };
    let inputs = plan.inputs.iter().map(|input| {
        let default = match &input.default {
            Some(Source::Literal(tensor)) => format!("{:?}", tensor.data()),
            other => format!("{other:?}"),
        };
        format!(
            "input {} = {default}{}",
            input.name,
            if input.is_needed { "" } else { ", not needed" }
        )
    });
    let steps = plan.steps.iter().zip(flows).map(|(step, flow)| {
        assert_eq!(step.arguments.len(), flow.parameters.len());
        format!(
            "step {}({})",
            step.name,
            step.arguments.iter().map(wire).collect::<Vec<_>>().join(", ")
        )
    });
    let outputs = plan.outputs.iter().map(|output| {
        format!(
            "output {} = {}",
            output.path,
            output.value.as_ref().map_or("nothing".to_owned(), wire)
        )
    });
    inputs.chain(steps).chain(outputs).collect::<Vec<_>>().join("\n")
}

#[test]
fn statements() {
    for (body, expected) in [
        ("a 1 2 rot sub mul y =", "mul(1, sub(2, a))"),
        ("a 1 2 -rot sub mul y =", "mul(2, sub(a, 1))"),
        ("a 1 over swap drop dup add sub y ot::number::trunc =", "sub(a, add(a, a))"),
        ("[[], []] [1, 2,] a drop concat y =", "concat([2, 0][], [2][1, 2])"),
        ("5000000000 99999999999999999999 add y =", "add(705032704, -1)"),
        ("{axis: 1} a 0 > dup drop tensor_sum y =", "tensor_sum(gt(a, 0), axis=1)"),
        ("a {\n} tensor_sum y =", "tensor_sum(a)"),
        ("a {lo: 4294967295} clip y =", "clip(a, lo=-1, hi=-1)"),
        ("a {hi: -4294967295} clip y =", "clip(a, lo=1, hi=1)"),
        ("a {lo: 0, hi: 2147483648} clip y =", "clip(a, lo=0, hi=2147483647)"),
        ("a {lo: -0.005, hi: 6.0} clip y =", "clip(a, lo=-1, hi=600)"),
        ("a {lo: 0.000, hi: 1.005} clip y =", "clip(a, lo=0, hi=101)"),
        ("a {kernel_size: 2, padding: 0} avgpool2d y =", "avgpool2d(a, kernel_size=2)"),
        ("a port::1 =\nport::1 [1] add y =", "add(a, [1][1])"),
        ("a 1 gt gt =; gt gt ne y =", "ne(gt(a, 1), gt(a, 1))"),
        ("a relu memory::W =\n@clock(1): memory::W y =", "relu(a)"),
        ("a relu y =\n0 a =", "relu(a)"),
    ] {
        assert_eq!(returns(&flow(body)), expected, "{body}");
    }
}

#[test]
fn a_pass_assigns_all_at_once() {
    let fibonacci =
        "calc::lambda_flow f(p, s) { repeat(2):\n s p =\n p s add s =\n end } return p, s;";
    assert_eq!(returns(fibonacci), "add(p, s); add(s, add(p, s))");
    assert!(codes(&check(fibonacci)).is_empty());
    let from_input = "in::y = 1;\n".to_owned() + &flow("repeat(2):\ny abs y =\ny a add y =\nend");
    assert_eq!(returns(&from_input), "add(add(y, a), a)");
}

#[test]
fn a_helper_sees_inputs_and_never_its_callers_locals() {
    let helper = "in::k = 3;\ncalc::lambda_flow h(p) { p k mul s =; p abs d = } return s, d;\n";
    assert_eq!(
        returns(&(helper.to_owned() + &flow("7 k =\na h u, v =\nu v k add sub y ="))),
        "sub(mul(a, k), add(abs(a), 7))"
    );
}

#[test]
fn the_depth_of_unroll_may_have_a_key() {
    for decorators in ["@unroll(n: 2)", "@unroll {depth: 2}"] {
        assert_eq!(returns(&format!("{decorators}\n{}", flow("a abs f y ="))), "abs(abs(a))");
    }
}

#[test]
fn unrolling() {
    let unroll = |depth: u32, body| returns(&format!("@unroll({depth})\n{}", flow(body)));
    assert_eq!(unroll(2, "a relu f abs y ="), "abs(abs(relu(relu(a))))");
    assert_eq!(
        unroll(2, "a relu f a f add y ="),
        "add(add(relu(relu(a)), relu(a)), add(relu(a), a))"
    );
    assert_eq!(unroll(999, "a relu y ="), "relu(a)");
}

#[test]
fn equal_literals_merge_and_equal_ops_do_not() {
    let program = compile(&flow("a 1 add a 4294967297 add mul y =\n5 unused ="));
    assert_eq!(program.flows[0].nodes.len(), 5);
}

#[test]
fn each_random_site_has_its_own_stream() {
    let program =
        compile(&("in::w = 2 2 random;\n".to_owned() + &flow("1 1 random 2 2 random y =")));
    let stream = |flow: &Flow| match &flow.nodes[flow.returns[0].value].kind {
        NodeKind::Apply { op, .. } => op.get(Key::Stream).cast_unsigned(),
        other => panic!("{other:?}"),
    };
    // The FNV-1a hashes of "in::w" and of "f/y/1", which counts the dead draw before it.
    assert_eq!(
        program.flows.iter().map(stream).collect::<Vec<_>>(),
        [0x9cbf_c58d_ec29_714f, 0x9954_6dc7_eab9_f0e1]
    );
}

#[test]
fn bounds_round_from_their_digits() {
    let scale = |directives| compile(&beside_flow(directives)).plan.scale;
    assert_eq!(
        scale("mnd::quantmax=1.005; mnd::quantmin=-2.675;"),
        Scale { places: 2, lowest: -268, highest: 101 }
    );
    assert_eq!(
        scale("mnd::quantmax=5000000000; mnd::quantmin=-99999999999999999999; mnd::quantres=9;"),
        Scale { places: 9, lowest: i64::MIN, highest: 5_000_000_000_000_000_000 }
    );
}

#[test]
fn origins_say_what_was_written() {
    let program = compile(&flow("a 2 mul a matmul y, z ="));
    let [_, _, product, result] = program.flows[0].nodes.as_slice() else { panic!("{program:?}") };
    assert_eq!((product.origin.binding.as_str(), product.origin.is_bound), ("y", false));
    assert!(result.origin.is_bound);
    assert_eq!(result.origin.operands, ["a 2 mul", "a"]);
    let excerpt =
        "  --> test.mnd:3:15\n   |\n 3 |     a 2 mul a matmul y, z =\n   |               ^^^^^^";
    assert_eq!(&*result.origin.place.excerpt, excerpt);
}

const CHAIN: &str = r#"in::g = 1;
in::y = csv("y.csv", "north");
in::m = 2 eye;
in::g = 2;
calc::lambda_flow h(p) { p g add y add r = } return r;
calc::lambda_flow second(y, g) { y h z = } return z;
calc::lambda_flow first(x, y) { x y add y = } return y;
out::y = csv("y.out");
out::z = csv("z.out");
out::g = csv("g.out");
"#;

#[test]
fn flows_chain_by_name() {
    assert_snapshot!(plan(&compile(CHAIN)), @r#"
    input y = Some(File("y.csv"))
    input m = Some(Initializer(0))
    input g = [2]
    input x = None
    step in::m()
    step second(first.y, in::g, in::y)
    step first(in::x, in::y)
    output y.out = first.y
    output z.out = second.z
    output g.out = in::g
    "#);
}

#[test]
fn one_flow_takes_all_its_parameters_from_inputs() {
    assert_snapshot!(plan(&check(CHAIN).compile(Some("second")).unwrap()), @r#"
    input y = Some(File("y.csv"))
    input m = Some(Initializer(0)), not needed
    input g = [2]
    step in::m()
    step second(in::y, in::g)
    output y.out = nothing
    output z.out = second.z
    output g.out = in::g
    "#);
    let usage =
        Failure::Usage("test.mnd has no flow named 'secnod'; did you mean 'second'?".to_owned());
    assert_eq!(check(CHAIN).compile(Some("secnod")), Err(usage));
}

#[test]
fn a_helper_can_run_alone_and_write_its_return() {
    let source = format!("{HEADER}{CHAIN}out::r = csv(\"r.out\");");
    assert!(Script::check("test.mnd", &source).has_errors());
    let script = Script::check_with(
        "test.mnd",
        &source,
        Settings { only_flow: Some("h"), ..Settings::default() },
    );
    assert!(!script.has_errors());
    assert!(plan(&script.compile(Some("h")).unwrap()).ends_with("output r.out = h.r"));
    assert!(matches!(script.compile(None), Err(Failure::Refused(_))));
}

#[test]
fn an_unused_device_is_harmless() {
    assert_eq!(returns(&beside_flow("device::w { host = \"local\"; pass = env(\"P\"); }")), "a");
}
