//! `const::` lines.

use mnc_graph::{Format, Source};

use crate::{beside_flow, check, codes, compile, flow, snapshot};

/// The name, the file and the format of each constant that a build has to load.
fn loaded(items: &str) -> Vec<(String, String, Format)> {
    let inputs = compile(items).plan.inputs.into_iter().filter(|input| input.is_needed);
    inputs.filter_map(|input| Some((input.name, input.constant?.file?, input.format))).collect()
}

fn dqt(name: &str, file: &str, tensor: &str) -> (String, String, Format) {
    (name.into(), file.into(), Format::Dqt { tensor: tensor.into() })
}

#[test]
fn a_whole_file_gives_each_tensor_that_a_return_needs_once() {
    let body = "a m.layer.0.w add m.layer.0.1 add m.\"odd-name\".b add m.layer.0.w add y =\nm.dead drop y y =";
    let items = format!("const::m = dqt('m.dqt'); const::idle = csv('i.csv');\n{}", flow(body));
    let tensors = ["layer.0.w", "layer.0.1", "odd-name.b"];
    assert_eq!(loaded(&items), tensors.map(|tensor| dqt(&format!("m.{tensor}"), "m.dqt", tensor)));
}

#[test]
fn each_file_has_its_own_constants_and_its_own_folder() {
    let library = |flow| {
        format!(
            "const::w = dqt('w.dqt', 'w'); calc::lambda_flow {flow}(p) {{ p w add q = }} return q;"
        )
    };
    let items = format!(
        "use 'd/lib.mnd'; use 'e/lib.mnd'; const::w = dqt('w.dqt', 'w');\n{}\n\
         --- d/lib.mnd\n{}\nconst::t = tokens('t.txt', '../v.mnv');\n--- e/lib.mnd\n{}",
        flow("a g h w add t add y ="),
        library("g"),
        library("h"),
    );
    let words = Format::Tokens { vocabulary: Some("d/../v.mnv".into()), most: None };
    let expected = [
        dqt("w", "w.dqt", "w"),
        dqt("lib::w", "d/w.dqt", "w"),
        ("lib::t".into(), "d/t.txt".into(), words),
        dqt("lib::2::w", "e/w.dqt", "w"),
    ];
    assert_eq!(loaded(&items), expected);
}

#[test]
fn a_constant_of_a_library_meets_the_scale_only_if_it_is_read() {
    let items =
        |body| format!("use 'c';\n{}\n--- c\nconst::tiny = 0.001; const::half = 0.5;", flow(body));
    let half = compile(&items("a half add y =")).plan.inputs.remove(1);
    assert!(matches!(half.default, Some(Source::Literal(value)) if value.data() == [50]));
    assert_eq!(codes(&check(&items("a tiny add y ="))), ["E023"]);
}

#[test]
fn const_is_no_reserved_word() {
    assert!(codes(&check(&flow("a const =\nconst y ="))).is_empty());
}

#[test]
fn refusals() {
    let two = "\n--- b\nconst::w = 1;\n--- c\nconst::w = 2;";
    snapshot(
        "constants",
        &[
            (beside_flow("const::w = csv();"), "EPARSE"),
            (beside_flow("in::w = dqt(\"m.dqt\");"), "EPARSE"),
            (beside_flow("in::w = 1; const::w = 2;"), "E104"),
            (format!("const::m = dqt(\"m.dqt\");\n{}", flow("a m add y =")), "E003"),
            (format!("const::a = dqt(\"m.dqt\");\n{}", flow("a.w y =")), "E006"),
            (format!("use 'b'; use 'c';\n{}{two}", flow("a w add y =")), "E003"),
            (beside_flow("frame::t = jsonl(); use 'b';") + "\n--- b\nconst::w = t.values;", "E106"),
        ],
    );
}
