use serde_json::json;

use super::client::Editor;
use super::{LIBRARY, project};
use crate::folder::Folder;

/// The lines that a rename changes, each after its file's name, or else why it is refused.
fn renamed(editor: &mut Editor, file: &str, marked: &str, name: &str) -> String {
    let answer = editor.ask("rename", file, marked, json!({ "newName": name }));
    let Some(changes) = answer["changes"].as_object() else {
        return answer.as_str().unwrap().replace(editor.folder.path("").to_str().unwrap(), "");
    };
    let mut changed = String::new();
    for (uri, edits) in changes {
        let file = uri.rsplit('/').next().unwrap();
        for (number, line) in editor.folder.read(file).lines().enumerate() {
            let mut new = line.to_owned();
            for edit in edits
                .as_array()
                .unwrap()
                .iter()
                .rev()
                .filter(|it| it["range"]["start"]["line"] == number)
            {
                let [start, end] = ["start", "end"]
                    .map(|it| edit["range"][it]["character"].as_u64().unwrap() as usize);
                new.replace_range(start..end, edit["newText"].as_str().unwrap());
            }
            changed.extend((new != line).then(|| format!("{file}: {}\n", new.trim())));
        }
    }
    changed
}

#[test]
fn a_name_changes_wherever_it_means_the_same() {
    let folder = project();
    // Its `total` is its own, and nothing has opened either file.
    folder.write("other.mnd", "calc::lambda_flow total(x) { x hidden = } return hidden;");
    folder.write("user.mnd", "use \"lib.mnd\";\ncalc::lambda_flow each(m) { m {flow: total, carry: 0, axis: 0} scan s = } return s;");
    let mut editor = Editor::on(folder);
    editor.edit("lib.mnd", LIBRARY);
    let results = [
        ("p.mnd", "|hidden relu"),
        ("p.mnd", "in::|x"),
        ("p.mnd", "add |y ="),
        ("p.mnd", "out::|z"),
        ("p.mnd", "} |total"),
        ("lib.mnd", "{|axis: 1}"),
        ("lib.mnd", "|gain qmul"),
    ];
    let results = results.map(|(file, marked)| renamed(&mut editor, file, marked, "NEW"));
    insta::assert_snapshot!(results.join("\n"), @r#"
    p.mnd: x w linear NEW =
    p.mnd: NEW relu spare add y =

    p.mnd: in::NEW: [?, 3] in 0..100 = csv();
    p.mnd: calc::lambda_flow layer(NEW) {
    p.mnd: NEW w linear hidden =
    p.mnd: NEW {axis: 1} total spare =

    p.mnd: hidden relu spare add NEW =
    p.mnd: } return NEW;
    p.mnd: calc::lambda_flow last(NEW) { NEW {hi: 1.0} clip z = } return z;

    p.mnd: calc::lambda_flow last(y) { y {hi: 1.0} clip NEW = } return NEW;
    p.mnd: out::NEW = csv("z.csv");

    lib.mnd: calc::lambda_flow NEW(rows, {axis: 1}) {
    p.mnd: x {axis: 1} NEW spare =
    user.mnd: calc::lambda_flow each(m) { m {flow: NEW, carry: 0, axis: 0} scan s = } return s;

    lib.mnd: calc::lambda_flow total(rows, {NEW: 1}) {
    lib.mnd: rows {axis: NEW} tensor_sum gain qmul sums =
    p.mnd: x {NEW: 1} total spare =
    user.mnd: calc::lambda_flow each(m) { m {flow: total, carry: 0, NEW: 0} scan s = } return s;

    lib.mnd: const::NEW = 2.0;
    lib.mnd: rows {axis: axis} tensor_sum NEW qmul sums =
    "#);
}

#[test]
fn a_rename_that_would_change_a_program_is_refused() {
    let mut editor = Editor::on(project());
    for (marked, name, saying) in [
        ("|hidden relu", "spare", "'spare' already means something else in p.mnd"),
        ("|hidden relu", "x", "'x' already means something else"),
        ("|hidden relu", "relu", "p.mnd would have an error: 'relu' is"),
        ("|hidden relu", "a b", "'a b' is not a name"),
        ("} |total", "dense", "would have an error"),
        ("hidden |relu", "a", "'relu' is part of the language"),
        ("w |linear", "a", "'linear' is part of the standard library"),
    ] {
        let refusal = renamed(&mut editor, "p.mnd", marked, name);
        assert!(refusal.contains(saying), "{refusal}");
    }
    // It is not open, and does not have the old name.
    editor.folder.write(
        "user.mnd",
        "use \"lib.mnd\";\ncalc::lambda_flow f(m) { m 3 minimum y = } return y;",
    );
    assert_eq!(
        renamed(&mut editor, "p.mnd", "} |total", "minimum"),
        "'minimum' already means something else in user.mnd"
    );
    let program = editor.folder.read("p.mnd");
    editor.edit("p.mnd", &program.replace("x w linear hidden", "1 1 random hidden"));
    assert!(
        renamed(&mut editor, "p.mnd", "|hidden relu", "drawn").contains("would give other results")
    );
    editor.folder.write("user.mnd", "use \"lib.mnd\";\ncalc::lambda_flow f(m) { m total ( }");
    assert_eq!(
        renamed(&mut editor, "p.mnd", "} |total", "sums_of"),
        "mend the errors of user.mnd first"
    );
}

#[test]
fn a_seed_in_a_library_keeps_its_name_for_a_program_that_is_not_open() {
    let folder = Folder::with_program(
        0,
        "use \"lib.mnd\";\ncalc::lambda_flow f(a) { a noise b = } return b;",
    );
    let library = "calc::lambda_flow noise(x) {\n1 4 random drawn =\ndrawn x add y =\n} return y;";
    folder.write("lib.mnd", library);
    let mut editor = Editor::on(folder);
    editor
        .notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("p.mnd") } }));
    editor.edit("lib.mnd", library);
    let refusal = renamed(&mut editor, "lib.mnd", "|drawn =", "r");
    assert!(refusal.starts_with("p.mnd would give other results"), "{refusal}");
    assert!(renamed(&mut editor, "lib.mnd", "|x add", "z").contains("drawn z add"));
}
