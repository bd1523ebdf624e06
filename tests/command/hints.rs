//! Each hint kept and broken.

use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS};

#[test]
fn a_kept_promise_changes_nothing() {
    let folder = Folder::with_program(0, LAYER);
    for hints in ["--shape x=2x2 --shape w=2x1", "--shape x=?x2", "--range x=-4..2 --range w=5..6"]
    {
        for finished in folder.run_everywhere(hints, LAYER_INPUTS) {
            assert_eq!(finished.succeeds(), LAYER_PRINTS);
        }
    }
}

#[test]
fn a_broken_promise_is_refused() {
    let folder = Folder::with_program(0, LAYER);
    let breaches = [
        ("--shape x=?x3", "'x' has shape [2x2], but --shape promised [?x3]"),
        ("--shape w=1x1", "'w' has shape [2x1], but --shape promised [1x1]"),
        ("--range x=-3..2", "'x' holds -4 at element 3, but --range promised -3..2"),
    ];
    for (hint, reason) in breaches {
        folder
            .run_everywhere(hint, LAYER_INPUTS)
            .into_iter()
            .for_each(|finished| _ = finished.fails(1, reason));
    }
    folder.run("mnc build p.mnd --freeze w --in w=1x1:9 --range w=0..8").fails(1, "holds 9");
}

#[test]
fn shapes_that_cannot_fit_are_refused_by_the_build() {
    let folder = Folder::with_program(0, LAYER);
    folder
        .run("mnc build p.mnd --shape x=?x3 --shape w=2x1")
        .fails(1, "from 'x' [?x3] and 'w' [2x1]");
    folder
        .run("mnc build p.mnd --shape x=scalar --shape w=2x1")
        .fails(1, "'x' scalar and 'w' [2x1]");
}

#[test]
fn a_frozen_input_is_built_in_and_cannot_be_supplied() {
    let folder = Folder::with_program(0, &format!("in::w = csv(\"w.csv\");\n{LAYER}"));
    folder.write("w.csv", "5\n6\n");
    folder.run("mnc build p.mnd -o frozen --freeze w").succeeds();
    folder.run("mnc build p.mnd -o open").succeeds();
    folder.write("w.csv", "0\n0\n");
    assert_eq!(folder.run("./frozen --in x=2x2:1,2,-3,-4").succeeds(), LAYER_PRINTS);
    assert!(folder.run("./open --in x=2x2:1,2,-3,-4").succeeds().contains("= [0, 0]\n"));
    folder.run(&format!("./frozen {LAYER_INPUTS}")).fails(2, "frozen");
    assert_eq!(
        folder.run(&format!("mnc run p.mnd --freeze w {LAYER_INPUTS}")).succeeds(),
        LAYER_PRINTS
    );
}

#[test]
fn a_frozen_constructor_keeps_its_draw_and_can_be_written_out() {
    let text = "in::w = 2 3 random;\ncalc::lambda_flow f(w) { w 1 add y = } return y;\nout::y = csv(\"y.csv\");\nout::w = csv(\"w.csv\");";
    let folder = Folder::with_program(0, text);
    let expected = folder.run("mnc run p.mnd --target interp --json").succeeds();
    for finished in folder.run_everywhere("--freeze w", "--json") {
        assert_eq!(finished.succeeds(), expected);
    }
}

#[test]
fn a_malformed_hint_is_bad_usage() {
    let folder = Folder::with_program(0, LAYER);
    for (hint, reason) in [
        ("--shape x=2y2", "expected NAME=128x64"),
        ("--shape x=99999x99999", "at most 2147483647"),
        ("--shape z=2", "no input named 'z'"),
        ("--range x=3..1", "lower bound comes first"),
        ("--range x=0..4294967296", "within int32"),
        ("--freeze ww", "did you mean 'w'"),
        ("--freeze w", "it has no value"),
    ] {
        folder.run(&format!("mnc build p.mnd {hint}")).fails(2, reason);
    }
}

#[test]
fn deny_wrap_points_at_the_first_op_that_may_wrap() {
    let folder = Folder::with_program(0, LAYER);
    let hints = "--deny-wrap --range x=-128..127 --range w=-128..127";
    insta::assert_snapshot!(folder.run(&format!("mnc build p.mnd {hints}")).fails(1, ""), @r"
    error: matmul may wrap while computing 'product', and --deny-wrap forbids that: 'x' is in -128..127, 'w' is in -128..127; narrow the inputs with --range and --shape, or clip or rescale an operand
      --> p.mnd:5:9
       |
     5 |     x w matmul product =
       |         ^^^^^^
    ");
    folder.run(&format!("mnc build p.mnd {hints} --shape x=?x131071")).succeeds();
    folder.run(&format!("mnc build p.mnd {hints} --shape x=?x131072")).fails(1, "matmul may wrap");
}

const DECLARED: &str = "calc::lambda_flow f(x: [?, 2] in 0..9) { x x mul y = } return y;";

#[test]
fn a_declaration_does_what_the_flags_do() {
    let (declared, plain) = (
        Folder::with_program(0, DECLARED),
        Folder::with_program(0, &DECLARED.replace(": [?, 2] in 0..9", "")),
    );
    // Compiled code also checks a declared range, and may then rely on it.
    assert_eq!(
        declared.run("mnc explain p.mnd").succeeds(),
        plain
            .run("mnc explain p.mnd --shape x=?x2 --range x=0..9")
            .succeeds()
            .replace("parameter", "check of the domain")
    );
    declared.run("mnc build p.mnd --emit lib --deny-wrap --verify").succeeds();
}

#[test]
fn a_flag_narrows_a_declaration_and_cannot_contradict_it() {
    let folder = Folder::with_program(0, DECLARED);
    let run = |flags| folder.run(&format!("mnc run p.mnd --target interp --in x=1x2:3,10 {flags}"));
    run("--range x=0..99")
        .fails(1, "holds 10 at element 1, but must lie in 0..9\n  --> p.mnd:4:21");
    run("--shape x=2x?").fails(1, "has shape [1x2], but must have shape [2x2]");
    run("--shape x=1x3")
        .fails(2, "--shape says that 'x' is [1x3], but it is declared [?x2] in 0..9");
    run("--range x=10..20").fails(2, "--range says that 'x' is in 10..20");
}

#[test]
fn a_table_supplies_a_promised_vector_or_scalar() {
    let program = r#"const::taps: [2] = csv("row.csv");
        in::x: [?] = csv("column.csv");
        calc::lambda_flow f(x, k) { x k mul taps add y = } return y, k;"#;
    let folder = Folder::with_program(0, program);
    let tables = [("row", "10,20"), ("column", "level\n1\n2"), ("cell", "3"), ("both", "1,2\n3,4")];
    tables.iter().for_each(|(name, text)| folder.write(&format!("{name}.csv"), text));
    for finished in folder.run_everywhere("--shape k=scalar", "--in k=@cell.csv --json") {
        assert!(finished.succeeds().starts_with(r#"{"outputs":{"y":[13,26],"k":3}"#));
    }
    let run = folder.run("mnc run p.mnd --target interp --in k=1 --in x=@both.csv");
    run.fails(1, "has shape [2x2], but must have shape [?]");
    let framed = r#"frame::t = csv("column.csv"); in::x: [?] = t.values;"#;
    folder
        .write("p.mnd", folder.read("p.mnd").replace(r#"in::x: [?] = csv("column.csv");"#, framed));
    assert!(folder.run("mnc run p.mnd --target interp --in k=3").succeeds().contains("[13, 26]"));
}
