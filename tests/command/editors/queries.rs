use serde_json::json;

use super::client::{Editor, shown};
use super::{LIBRARY, project};

fn diagnostics(editor: &mut Editor, name: &str) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        format!("{} {} {}", shown(&it["range"]), it["code"].as_str().unwrap(), it["severity"])
    };
    editor.diagnostics(name).iter().map(line).collect()
}

#[test]
fn diagnostics_follow_unsaved_text_also_in_a_library() {
    let mut editor = Editor::on(project());
    let program = editor.folder.read("p.mnd");
    assert!(diagnostics(&mut editor, "p.mnd").is_empty());
    editor.edit("p.mnd", &program.replace("hidden relu", "\"\u{1F600}\" drop hidden relo"));
    assert_eq!(diagnostics(&mut editor, "p.mnd"), ["11:4-11:8 E029 1", "11:21-11:25 E003 1"]);
    editor.edit("p.mnd", &program);
    editor.edit("lib.mnd", LIBRARY);
    assert!(diagnostics(&mut editor, "lib.mnd").is_empty());
    editor.edit("lib.mnd", &LIBRARY.replace("gain qmul", "gian qmul"));
    assert_eq!(diagnostics(&mut editor, "lib.mnd"), ["4:33-4:37 E003 1"]);
    assert_eq!(diagnostics(&mut editor, "p.mnd"), ["10:16-10:21 E003 1"]);
    editor.notify(
        "textDocument/didClose",
        json!({ "textDocument": { "uri": editor.uri("lib.mnd") } }),
    );
    assert!(["lib.mnd", "p.mnd"].iter().all(|name| diagnostics(&mut editor, name).is_empty()));
    editor.shut_down();
}

#[test]
fn hover_defines_ops_and_flows() {
    let mut editor = Editor::on(project());
    let hovers = ["} cl|ip", "{|hi: 1.0", "} |total"].map(|at| editor.hover("p.mnd", at));
    insta::assert_snapshot!(hovers.join("\n---\n"), @r"
    ```maned
    a {lo, hi} clip
    ```

    The element held within the bounds; a missing bound is open.

    - `lo`: a stored integer, or a decimal for that real number
    - `hi`: a stored integer, or a decimal for that real number
    ---
    `hi`, a key of `clip`: a stored integer, or a decimal for that real number
    ---
    ```maned
    total(rows, {axis: 1}) -> sums
    ```

    The sum of each line.
    ");
    assert!(editor.hover("p.mnd", "w linear|").contains("linear(x, w) -> y"));
    assert_eq!(editor.hover("p.mnd", "quant|max"), "");
}

#[test]
fn hover_gives_a_values_shape_range_and_scale() {
    let mut editor = Editor::on(project());
    // Nothing needs this binding yet.
    editor.edit(
        "p.mnd",
        &editor.folder.read("p.mnd").replace("} return y", "x x mul square =\n} return y"),
    );
    editor.edit("lib.mnd", LIBRARY);
    for (file, marked, facts) in [
        ("p.mnd", "in::|x", "`[?x3]`, range `0..100`, scale `10^-2`"),
        ("p.mnd", "const::|w", "`[3x1]`, range `-100..100`, scale `10^-2`"),
        ("p.mnd", "total |spare =", "`[?x1]`, range `0..600`, scale `10^-2`"),
        ("p.mnd", "|hidden relu", "`[?x1]`, range `-100..150`, scale `10^-2`"),
        ("p.mnd", "|square", "`[?x3]`, range `0..10000`, scale `10^-4`"),
        ("p.mnd", "return |z", "`any`, range `-2147483648..100`, scale `10^-2`"),
        ("lib.mnd", "|rows {", "`[?x3]`, range `0..100`, scale `10^-2`"),
    ] {
        let hover = editor.hover(file, marked);
        assert!(hover.ends_with(&format!("\nshape {facts}")), "{marked}: {hover}");
    }
}

#[test]
fn hover_performs_no_action() {
    let folder = project();
    folder.write(
        "w.safetensors",
        std::fs::read(crate::folder::repository("examples/weights/tiny.safetensors")).unwrap(),
    );
    let action = "tensor::ingestion(\"w.safetensors\", \"w.dqt\", format=\"dqt\");\nconst::w = dqt(\"w.dqt\", \"w\");";
    folder
        .write("p.mnd", folder.read("p.mnd").replace("const::w = [[1.0], [-1.0], [0.5]];", action));
    let mut editor = Editor::on(folder);
    assert!(editor.hover("p.mnd", "|hidden relu").contains("No shape or range is known: "));
    assert!(!editor.folder.path("w.dqt").exists());
}

#[test]
fn a_definition_is_found_across_files() {
    let mut editor = Editor::on(project());
    for (marked, file, range) in [
        ("|hidden relu", "p.mnd", "9:15-9:21"),
        ("x |w linear", "p.mnd", "6:7-6:8"),
        ("layer(|x)", "p.mnd", "5:4-5:5"),
        ("last(|y)", "p.mnd", "12:9-12:10"),
        ("out::|z", "p.mnd", "14:58-14:59"),
        ("} total|", "lib.mnd", "3:18-3:23"),
        ("{|axis: 1} total", "lib.mnd", "3:31-3:35"),
        ("\"lib|.mnd", "lib.mnd", "0:0-0:0"),
    ] {
        let found = editor.ask("definition", "p.mnd", marked, json!({}));
        assert_eq!(
            (&found["uri"], shown(&found["range"])),
            (&json!(editor.uri(file)), range.into()),
            "{marked}"
        );
    }
    let found = editor.ask("definition", "p.mnd", "w |linear", json!({}));
    assert_eq!(found["uri"], editor.uri("cache/std/nn.mnd"));
    let line = found["range"]["start"]["line"].as_u64().unwrap() as usize;
    assert!(
        editor.folder.read("cache/std/nn.mnd").lines().nth(line).unwrap().contains("flow linear(")
    );
}

#[test]
fn completion_offers_what_fits_the_place_in_half_typed_text() {
    let mut editor = Editor::on(project());
    let start = editor.folder.read("p.mnd").split("    hidden relu").next().unwrap().to_owned();
    for (typed, offered, withheld) in [
        (
            "hidden mat|\n} return y;",
            "matmul linear total hidden x w gain dup scan",
            "y rows inverse",
        ),
        ("hidden re|", "relu hidden total", "rows"),
        ("hidden {|} clip y =\n} return y;", "lo hi", "axis relu"),
        ("hidden {lo: 0, h|} x swap clip", "hi", "axis"),
        ("hidden {a|} total", "axis", "lo"),
        ("hidden {|", "axis lo round", "relu stream"),
        ("hidden {round: |} qmul", "floor half_even", "relu"),
        ("} return spare;\nuse std::|", "nn signal", "relu"),
        ("} return spare;\ncalc::ml::kmeans fit(X) { |", "k iters", "relu"),
        ("hidden # a rem|", "", "relu"),
    ] {
        editor.edit("p.mnd", &format!("{start}{}", typed.replace('|', "")));
        let items = editor.ask("completion", "p.mnd", &format!("spare =\n{typed}"), json!({}));
        let has = |word: &str| items.as_array().unwrap().iter().any(|item| item["label"] == word);
        assert_eq!(offered.split_whitespace().find(|word| !has(word)), None, "{typed}");
        assert_eq!(withheld.split_whitespace().find(|word| has(word)), None, "{typed}");
    }
}

#[test]
fn formatting_replaces_the_text_unless_it_does_not_parse() {
    let mut editor = Editor::on(project());
    let params = json!({ "textDocument": { "uri": editor.uri("lib.mnd") }, "options": { "tabSize": 2, "insertSpaces": true } });
    let mut edits = |text: &str| {
        editor.edit("lib.mnd", text);
        editor.request("textDocument/formatting", params.clone())
    };
    let edit = edits(&LIBRARY.replace("    ", "").replace('\n', "\r\n"))[0].clone();
    assert_eq!((&edit["newText"], shown(&edit["range"])), (&json!(LIBRARY), "0:0-6:0".into()));
    assert_eq!([edits(LIBRARY), edits("calc::lambda_flow  f(")], [json!([]), json!(null)]);
}

#[test]
fn references_are_found_with_or_without_the_declaration() {
    let mut editor = Editor::on(project());
    let counts = [true, false].map(|it| {
        let found = editor.ask(
            "references",
            "p.mnd",
            "} |total",
            json!({ "context": { "includeDeclaration": it } }),
        );
        found.as_array().unwrap().len()
    });
    assert_eq!(counts, [2, 1]);
}
