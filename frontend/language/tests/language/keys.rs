//! Nothing that a program says is ignored.

use mnc_graph::{Requirement, Source};
use mnc_ops::{Holds, OpKind};

use crate::{beside_flow, check, codes, compile, flow};

/// The codes that an op with these fields draws.
fn applied(kind: OpKind, fields: &str) -> Vec<String> {
    let (operands, name) = ("a ".repeat(kind.arity()), kind.spellings()[0]);
    codes(&check(&flow(&format!("{operands}{{{fields}}} {name} y ="))))
}

fn written_ops() -> impl Iterator<Item = OpKind> {
    OpKind::ALL.iter().copied().filter(|kind| !kind.spellings().is_empty())
}

#[test]
fn every_op_refuses_the_keys_of_the_others() {
    for kind in written_ops() {
        let mut others: Vec<_> = OpKind::ALL.iter().flat_map(|other| other.keys()).collect();
        others.retain(|key| kind.keys().all(|own| own != *key) || key.holds() == Holds::Internal);
        others.retain(|key| kind.fixed_keys().iter().all(|(fixed, _)| fixed != key));
        others.sort_by_key(|key| key.name());
        others.dedup();
        let fields: Vec<_> = others.iter().map(|key| format!("{}: 1", key.name())).collect();
        assert_eq!(applied(kind, &fields.join(", ")), vec!["E101"; others.len()], "{kind:?}");
    }
}

#[test]
fn every_key_takes_only_what_it_holds() {
    for kind in written_ops() {
        for key in kind.keys().filter(|key| key.holds() != Holds::Internal) {
            for value in ["a", "true", "'1'", "[1]", "(1, 2)", "1.0", "2147483648"] {
                let is_taken = match key.holds() {
                    Holds::Value => value == "1.0" || value == "2147483648" && kind == OpKind::Clip,
                    Holds::List | Holds::Sizes => value == "[1]",
                    Holds::Switch => value == "true",
                    Holds::Whole | Holds::Word(_) | Holds::Internal => false,
                };
                let expected = if is_taken { vec![] } else { vec!["E102"] };
                let field = format!("{}: {value}", key.name());
                assert_eq!(applied(kind, &field), expected, "{kind:?} {field}");
            }
        }
    }
}

#[test]
fn a_mistake_in_an_object_counts_where_no_return_needs_it() {
    for (items, code) in [
        (flow("a {min: 0} clip drop a y ="), "E101"),
        (flow("a {axis: -1} argmax drop a y ="), "E102"),
        (beside_flow("return(y {min: 0} clip)"), "E101"),
        (beside_flow("return(y tensor_sum {axis: 0})"), "E103"),
        (beside_flow("in::b = 2 2 {seed: 1} random;"), "E101"),
        (beside_flow("in::b = {order: 2} {symmetric: true} synth;"), "E103"),
        (beside_flow("in::b = {order: 2, order: 3} synth;"), "W003"),
        (beside_flow("tensor::pack('a', 'b', bits=8, bits=16);"), "E104"),
        (flow("a {axis: 1} 0 > y ="), "E103"),
        (flow("a {axis: 1} 0 gt tensor_sum y ="), "E101"),
    ] {
        assert_eq!(codes(&check(&items)), [code], "{items}");
    }
}

#[test]
fn a_decorator_does_not_swallow_the_object_of_an_op() {
    assert_eq!(codes(&check(&flow("@prefetch {axis: 1} a tensor_sum y ="))), ["W012", "E101"]);
}

#[test]
fn a_directive_may_be_repeated_with_its_value() {
    assert!(codes(&check(&beside_flow("mnd::decimal_places=2;"))).is_empty());
}

#[test]
fn the_fills_of_synth_take_decimals() {
    let program = compile(&beside_flow("in::a = {diagonal_value: 1.5} synth;"));
    let expected = vec![("diagonal_value".to_owned(), Requirement::Integer(150))];
    assert_eq!(program.plan.inputs[0].default, Some(Source::Synth(expected)));
}

#[test]
fn two_outputs_share_a_path_only_where_both_survive() {
    let outputs = |first: &str, second: &str| {
        beside_flow(&format!("in::a = 1;\nout::a = {first};\nout::y = {second};"))
    };
    for (first, second, clashes) in [
        ("csv('a')", "csv('a')", true),
        ("csv('./a')", "text('a')", true),
        ("csv('d/../a')", "csv('./d/../a')", true),
        ("csv('d/../a')", "csv('a')", false),
        ("csv('/d//a')", "csv('/d/./a')", true),
        ("csv('/dev/shm/a')", "csv('/dev/shm/a')", true),
        ("dqt('a', 'a')", "csv('a')", true),
        ("csv('a')", "dqt('a', 'y')", true),
        ("csv('../a')", "csv('a')", false),
        ("csv('../../a')", "csv('a')", false),
        ("csv('/a')", "csv('a')", false),
        ("csv('/dev/stdout')", "csv('/dev/stdout')", false),
        ("csv('/dev/null')", "text('/dev/null')", false),
        ("dqt('a', 'a')", "dqt('a', 'y')", false),
    ] {
        let expected = if clashes { vec!["E105"] } else { vec![] };
        assert_eq!(codes(&check(&outputs(first, second))), expected, "{first} {second}");
    }
    assert_eq!(codes(&check(&outputs("dqt('w', 't')", "dqt('./w', 't')"))), ["E028"]);
    let plan = compile(&outputs("dqt('w', 'a')", "dqt('./w', 'y')")).plan;
    assert!(plan.outputs.iter().map(|output| &output.path).eq(["w", "w"]));
    let plan = compile(&outputs("dqt('d/../w', 'a')", "dqt('w', 'y')")).plan;
    assert!(plan.outputs.iter().map(|output| &output.path).eq(["d/../w", "w"]));
}
