//! What a run prints and writes, which is the same on every target.

use std::os::unix::fs::symlink;

use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS, MNC};

const THREE_RANKS: &str = "\
in::x = csv(\"x.csv\");
calc::lambda_flow first(x, n) {
    x 2 mul doubled =
    x tensor_sum total =
} return doubled, total, n;
calc::lambda_flow second(total) {
    total slice 1 add next =
} return next;
out::doubled = csv(\"doubled.csv\");
out::next = csv(\"next.csv\");
";

#[test]
fn results_notes_and_files_come_in_order() {
    for target in ["interp", "native", "exe"] {
        let folder = Folder::with_program(2, THREE_RANKS);
        folder.write("x.csv", "a;b\r\n1,005;-0,5\r\n5000;0\r\n");
        let printed =
            folder.run_on(target, "", "--in n=-7 --out next=moved.csv --threads 2").succeeds();
        insta::allow_duplicates! { insta::assert_snapshot!(printed, @r"
        flow 'first' outputs:
        doubled : [2x2] = [202, -100, 200000, 0]
        total : [1] = [100051]
        n : scalar = -7
        flow 'second' outputs:
        next : scalar = 100052
        note: in 'x': the separator is ';', which fits the first rows
        note: in 'x': line 1 is non-numeric, treated as header and skipped
        note: in 'x': the decimal mark is a comma
        note: in 'x': 1 value(s) rounded to 2 decimal place(s)
        note: in 'x': 1 value(s) clamped to the quant range [-100000, 100000]
        out::doubled -> doubled.csv
        out::next -> moved.csv
        ") }
        assert_eq!(folder.read("doubled.csv"), "2.02,-1.00\n2000.00,0.00\n");
        assert_eq!(folder.read("moved.csv"), "1000.52\n");
        assert!(!folder.path("next.csv").exists());
    }
}

#[test]
fn json_is_all_that_is_printed_and_no_file_is_written() {
    let folder = Folder::with_program(2, THREE_RANKS);
    folder.write("request.json", r#"{"x": [[0.125]], "n": 1}"#);
    for finished in folder.run_everywhere("", "--inputs request.json --json") {
        assert_eq!(
            finished.succeeds(),
            "{\"outputs\":{\"doubled\":[[0.26]],\"next\":0.14},\
             \"notes\":[\"in 'x': 1 value(s) rounded to 2 decimal place(s)\"]}\n"
        );
    }
    assert!(!folder.path("doubled.csv").exists());
}

#[test]
fn a_shape_error_names_the_op_the_bindings_and_the_shapes() {
    for finished in
        Folder::with_program(0, LAYER).run_everywhere("", "--in x=1x3:1,2,3 --in w=2x1:5,6")
    {
        insta::allow_duplicates! { insta::assert_snapshot!(finished.fails(1, ""), @r"
        error: matmul cannot compute 'product' from 'x' [1x3] and 'w' [2x1]: it needs as many columns on the left as rows on the right
          --> p.mnd:5:9
           |
         5 |     x w matmul product =
           |         ^^^^^^
        ") }
    }
}

#[test]
fn a_value_outside_a_domain_is_named() {
    let folder = Folder::with_program(
        2,
        "calc::lambda_flow f(x, e) {\n    x sqrt e exp add y =\n} return y;",
    );
    for finished in folder.run_everywhere("", "--in x=3:4,-2,-3 --in e=0") {
        finished.fails(1, "sqrt cannot compute 'y': element 1 of 'x' is -2, which is negative");
    }
    for finished in folder.run_everywhere("", "--in x=4 --in e=2:761,762") {
        finished.fails(1, "element 1 of 'e' is 762, which stands for more than 7.616");
    }
}

#[test]
fn the_trap_names_the_first_exact_value_and_changes_no_other_run() {
    let folder = Folder::with_program(
        0,
        "calc::lambda_flow f(x) {\n    x x mul big =\n    big big sub y =\n} return y;",
    );
    for finished in folder.run_everywhere("--trap-overflow", "--in x=3:2,100000,200000") {
        finished.fails(
            1,
            "mul cannot compute 'big': overflow trap: element 1 is 10000000000, outside int32",
        );
    }
    for finished in folder.run_everywhere("--trap-overflow", "--in x=46340") {
        assert_eq!(finished.succeeds(), "flow 'f' outputs:\ny : scalar = 0\n");
    }
}

#[test]
fn saturation_clamps_each_op_and_says_so() {
    let folder =
        Folder::with_program(1, "calc::lambda_flow f(x) {\n    x x mul 5 sub y =\n} return y, x;");
    for finished in folder.run_everywhere("--quant-mode sat", "--in x=3:3,65536,-200") {
        insta::allow_duplicates! { insta::assert_snapshot!(finished.succeeds(), @r"
        flow 'f' outputs:
        y : [3] = [4, 9995, 9995]
        x : [3] = [3, 65536, -200]
        note: --quant-mode sat: each op's result is clamped to [-10000, 10000] instead of wrapping
        ") }
    }
    folder.run("mnc run p.mnd --quant-mode sat --trap-overflow").fails(2, "give one of them");
}

#[test]
fn a_top_level_return_prints_after_the_flows() {
    let text = "calc::lambda_flow f(x) { x 2 mul y = } return y;\nreturn(\"twice, plus one\");\nreturn(y 1 add);";
    for finished in Folder::with_program(0, text).run_everywhere("", "--in x=2:3,4") {
        assert!(finished.succeeds().ends_with("[6, 8]\ntwice, plus one\ny 1 add : [2] = [7, 9]\n"));
    }
}

#[test]
fn a_source_saved_as_utf_16_runs() {
    let folder = Folder::with_program(0, LAYER);
    let text = format!("\u{feff}{}", folder.read("p.mnd").replace('\n', "\r\n"));
    folder.write("p.mnd", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds(), LAYER_PRINTS);
}

#[test]
fn flow_runs_a_helper_alone() {
    let text = "calc::lambda_flow twice(a) { a 2 mul b = } return b;\ncalc::lambda_flow f(x) { x twice twice y = } return y;";
    let folder = Folder::with_program(0, text);
    for finished in folder.run_everywhere("--flow twice", "--in a=4") {
        assert_eq!(finished.succeeds(), "flow 'twice' outputs:\nb : scalar = 8\n");
    }
    folder.run("mnc run p.mnd --flow twicr").fails(2, "twice");
}

#[test]
fn flags_for_speed_and_memory_change_no_result() {
    let folder = Folder::with_program(0, LAYER);
    for flags in ["--no-buffer-reuse", "-O0", "--cpu native", "--cpu x86-64"] {
        for finished in folder.run_everywhere(flags, &format!("{LAYER_INPUTS} --threads 3")) {
            assert_eq!(finished.succeeds(), LAYER_PRINTS);
        }
    }
}

#[test]
fn a_constructor_that_is_overridden_cannot_fail() {
    let folder =
        Folder::with_program(0, "in::x = -1 eye;\ncalc::lambda_flow f(x) { x relu y = } return y;");
    for finished in folder.run_everywhere("", "--in x=3") {
        assert_eq!(finished.succeeds(), "flow 'f' outputs:\ny : scalar = 3\n");
    }
    for finished in folder.run_everywhere("", "") {
        finished.fails(1, "the dimension -1 is outside 0..100000");
    }
}

#[test]
fn each_kind_of_mistake_has_its_exit_status() {
    let folder = Folder::with_program(0, LAYER);
    folder.run("mnc run absent.mnd").fails(2, "cannot read absent.mnd");
    folder.run("mnc run p.mnd --in x=2x2:1").fails(2, "--in x=2x2:1");
    folder.run("mnc run p.mnd --in xx=1").fails(2, "did you mean 'x'");
    folder.run("mnc run p.mnd --in x=1").fails(1, "no value for the input 'w'");
    folder.run("mnc run p.mnd --cpu pentium").fails(2, "znver3");
    folder.run("mnc build p.mnd -o p.mnd").fails(2, "that is the source");
    folder.run("mnc build p.mnd --emit lib --prefix a-b").fails(2, "C identifier");
    folder.run("env TMPDIR=absent mnc build p.mnd").fails(2, "set TMPDIR");
    let pictured = Folder::with_program(
        0,
        "in::x = image(\"a.png\");\ncalc::lambda_flow f(x) { x y = } return y;",
    );
    pictured.run("mnc run p.mnd").fails(1, "cannot read a.png");
}

#[test]
fn lint_reports_every_file_and_fails_only_for_errors() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x, idle) { x y = } return y;");
    let warned = folder.run("mnc lint p.mnd");
    assert!(
        warned.status == Some(0) && warned.stderr.starts_with("p.mnd:4:24: warning[W001]"),
        "{warned:?}"
    );
    folder.write("q.mnd", folder.read("p.mnd").replace("x y =", "z 0.1 add y ="));
    let report = folder.run("mnc lint q.mnd p.mnd").fails(1, "q.mnd:4:32: error[E003]");
    assert!(report.contains("error[E023]") && report.contains("p.mnd:4:24"), "{report}");
}

#[test]
fn links_with_the_names_of_maneds_tools_act_as_those() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x, idle) { x y = } return y;");
    ["maned-run", "maned-lint"].iter().for_each(|name| symlink(MNC, folder.path(name)).unwrap());
    let run = folder.run("./maned-run p.mnd --in x=1 --in idle=2");
    assert_eq!(
        (run.stdout.as_str(), run.stderr.as_str()),
        ("flow 'f' outputs:\ny : scalar = 1\n", "")
    );
    assert!(folder.run("mnc run p.mnd --in x=1 --in idle=2").stderr.contains("W001"));
    assert!(folder.run("./maned-lint p.mnd").stderr.contains("W001"));
    assert!(folder.run("./maned-lint --version").succeeds().contains(env!("CARGO_PKG_VERSION")));
    assert!(folder.run("mnc completions bash").succeeds().contains("--trap-overflow"));
}

#[test]
fn every_command_that_warns_takes_deny_and_allow() {
    let folder = Folder::with_program(0, "calc::lambda_flow f() { 1 z =; 2 y = } return y;");
    for command in ["lint", "run --target interp", "build --emit mlir", "explain"] {
        let allowed = folder.run(&format!("mnc {command} p.mnd --deny warnings --allow W004"));
        assert_eq!((allowed.status, allowed.stderr.as_str()), (Some(0), ""));
    }
    for command in ["lint", "run", "build", "explain", "serve --port 0"] {
        folder.run(&format!("mnc {command} p.mnd --deny W001,W004")).fails(1, "error[W004]");
    }
    folder.run("mnc lint p.mnd --allow E003").fails(2, "E003 is always an error");
}

#[test]
fn time_names_each_line_and_kernel_and_changes_no_result() {
    let program = "use std::nn;\ncalc::lambda_flow f(x, w) {\n    x w matmul y =\n    y softmax relu6 z =\n} return z;\n";
    let (folder, inputs) =
        (Folder::with_program(0, program), "--in x=2x2:1,2,3,4 --in w=2x2:5,6,7,8");
    for target in ["native", "exe"] {
        let timed = folder.run_on(target, "", &format!("{inputs} --time"));
        let rows = Vec::from_iter(
            timed.stderr.lines().map(|row| row.split_whitespace().collect::<Vec<_>>()),
        );
        let shares = rows.iter().filter(|row| row.len() == 3 && row[2].starts_with("p.mnd:"));
        let shares =
            Vec::from_iter(shares.map(|row| row[1].trim_end_matches('%').parse::<f64>().unwrap()));
        assert!(
            shares.len() == 2 && (shares.iter().sum::<f64>() - 100.0).abs() < 0.2,
            "{}",
            timed.stderr
        );
        for words in ["product, ", "G multiply-adds/s", "tuned softmax loops, ", "G elements/s"] {
            assert!(timed.stderr.contains(words), "{}", timed.stderr);
        }
        assert_eq!(timed.succeeds(), folder.run_on(target, "", inputs).succeeds());
    }
    assert_eq!(folder.run_on("interp", "", &format!("{inputs} --time")).status, Some(2));
}

#[test]
fn a_running_sum_of_computed_values_traps_like_any_op() {
    let flows = "calc::lambda_flow sums(row) { row cumsum r = } return r;
        calc::lambda_flow f(x: [2, 3]) { x 1 bitor {axis: 1} cumsum {flow: sums, carry: 0, fixed: 0} scan y = } return y;";
    let run = |x| {
        Folder::with_program(0, flows)
            .run(&format!("mnc run p.mnd --verify --trap-overflow --in x=2x3:{x},0,0,2,2,2"))
    };
    assert!(run(0).succeeds().contains("[1, 3, 6, 3, 9, 18]"));
    run(i32::MAX).fails(1, "overflow");
}
