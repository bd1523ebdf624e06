//! Flags, refusals and the files that a build writes.

use super::{LAYER_HINTS, STYLES, layer, report};
use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS, repository};

#[test]
fn a_run_takes_its_shapes_from_the_inputs() {
    let folder = Folder::with_program(0, LAYER);
    for style in STYLES {
        let line = format!("mnc run p.mnd --target hw --hw-style {style} {LAYER_INPUTS}");
        let finished = folder.run(&line);
        assert!(finished.stderr.contains(&format!("is a {style} circuit")), "{finished:?}");
        assert_eq!(finished.succeeds(), LAYER_PRINTS);
        let verified = folder.run(&format!("{line} --verify")).succeeds();
        assert!(verified.contains("PASS: the simulated circuit and the interpreter"), "{verified}");
    }
}

#[test]
fn the_style_follows_the_size_and_is_named() {
    let folder = Folder::with_program(0, LAYER);
    let build = |hints: &str| folder.run(&format!("mnc build p.mnd --emit hw {hints}"));
    assert!(build(LAYER_HINTS).succeeds().starts_with("layer: parallel style, as "));
    let large = "--shape x=200x200 --shape w=200x200";
    assert!(build(large).succeeds().starts_with("layer: folded style, as "));
    build(&format!("{large} --hw-style parallel")).fails(3, "use --hw-style folded");
}

#[test]
fn the_report_and_the_ports_keep_their_form() {
    let folder = layer("--hw-lanes 2 --hw-keep w");
    let golden = std::fs::read_to_string(repository("tests/command/hardware/report.json")).unwrap();
    assert_eq!(folder.read("out/report.json"), golden);
    let rtl = folder.read("out/rtl/layer.v");
    let ports = rtl.split_once("module layer (").unwrap().1.split_once(");").unwrap().0;
    insta::assert_snapshot!(ports, @r"
    input  wire clk,
    input  wire rst_n,
    input  wire [7:0] s_axis_x_tdata,
    input  wire s_axis_x_tvalid,
    input  wire s_axis_x_tlast,
    output wire s_axis_x_tready,
    input  wire [7:0] s_axis_w_tdata,
    input  wire s_axis_w_tvalid,
    input  wire s_axis_w_tlast,
    output wire s_axis_w_tready,
    input  wire m_axis_y_tready,
    output wire [15:0] m_axis_y_tdata,
    output wire m_axis_y_tvalid,
    output wire m_axis_y_tlast,
    output wire error,
    output wire [2:0] error_code
    ");
}

#[test]
fn widths_follow_the_ranges_and_names_the_program() {
    let folder = layer("--hw-style parallel");
    assert_eq!(report(&folder)["multiplier_widths"][0]["bits"], serde_json::json!([6, 8]));
    assert!(folder.read("out/rtl/layer.v").contains("wire [13:0] product_0 = "));
    folder.run("mnc build p.mnd --emit hw -o out --shape x=1x1 --shape w=1x1").succeeds();
    assert!(folder.read("out/rtl/layer.v").contains("wire [31:0] product_0 = "));
}

#[test]
fn a_refusal_that_depends_on_values_comes_from_the_error_port() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x) {\nx isqrt y =\n} return y;");
    for style in STYLES {
        let run =
            |x| folder.run(&format!("mnc run p.mnd --target hw --hw-style {style} --in x={x}"));
        assert!(run("2:49,10").succeeds().contains("[7, 3]"));
        assert!(run("2:49,-1").fails(1, "an element of 'x' is negative").contains("p.mnd:5"));
    }
}

#[test]
fn what_has_no_circuit_exits_with_3_and_its_line() {
    let bodies = [
        ("x profile_vector", "profile_vector"),
        ("x tensor_max range", "depends on data"),
        ("0 2 zeros x matmul", "empty"),
    ];
    for (body, saying) in bodies {
        let folder = Folder::with_program(
            0,
            &format!("calc::lambda_flow f(x) {{\n{body} y =\n}} return y;"),
        );
        for line in ["build p.mnd --emit hw", "run p.mnd --target hw"] {
            let said = folder.run(&format!("mnc {line} --in x=2x2:1,2,3,4")).fails(3, saying);
            assert!(said.contains("p.mnd:5"), "{said}");
        }
    }
}

#[test]
fn bad_usage_names_the_way_out() {
    let folder = Folder::with_program(0, LAYER);
    let build = |flags: &str| folder.run(&format!("mnc build p.mnd --emit hw {flags}"));
    build("--shape x=?x3 --shape w=3x2").fails(2, "--shape x=");
    build(&format!("{LAYER_HINTS} --hw-keep v")).fails(2, "--hw-keep");
    build(&format!("{LAYER_HINTS} --hw-keep x,w")).fails(2, "one input must be left");
    build(&format!("{LAYER_HINTS} --hw-style parallel --hw-lanes 2")).fails(2, "folded");
    build("--shape x=30000x30000 --shape w=30000x1").fails(3, "the limit is");
    let mut without_tools = folder.command(&format!("mnc run p.mnd --target hw {LAYER_INPUTS}"));
    crate::folder::Finished::of(without_tools.env("PATH", "")).fails(2, "apt install iverilog");
}

#[test]
fn a_build_replaces_only_its_own_files() {
    let folder = layer("");
    folder.write("out/rtl/board.v", "mine");
    folder.write("p.mnd", folder.read("p.mnd").replace("layer", "other"));
    folder.run(&format!("mnc build p.mnd --emit hw -o out {LAYER_HINTS}")).succeeds();
    assert!(!folder.path("out/rtl/layer.v").exists() && folder.path("out/rtl/other.v").exists());
    assert_eq!(folder.read("out/rtl/board.v"), "mine");
    folder.write("Makefile", "mine");
    folder.run(&format!("mnc build p.mnd --emit hw -o . {LAYER_HINTS}")).fails(2, "Makefile");
    assert_eq!(folder.read("Makefile"), "mine");
}

#[test]
fn names_that_verilog_reserves_are_still_names() {
    let source = "calc::lambda_flow module(wire, Wire, clk) {
        wire Wire add reg =
        reg clk mul error =
        error 1 add rst_n =
    } return reg, error, rst_n;";
    for style in STYLES {
        let folder = Folder::with_program(0, source);
        let inputs = format!("--in wire=1 --in Wire=2 --in clk=3 --hw-style {style}");
        folder.run(&format!("mnc build p.mnd --emit hw -o out --verify {inputs}")).succeeds();
        assert_eq!(report(&folder)["top"], "module_top");
        folder.run("make -C out lint").succeeds();
    }
}
