//! No text stops the server, or costs it an answer.

use serde_json::json;

use super::client::{Editor, shown};
use super::project;

const METHODS: [&str; 6] =
    ["hover", "definition", "completion", "references", "prepareRename", "formatting"];

fn ask_everything(editor: &mut Editor, line: usize, character: usize) {
    for method in METHODS {
        let params = json!({
            "textDocument": { "uri": editor.uri("p.mnd") },
            "position": { "line": line, "character": character },
            "context": { "includeDeclaration": true },
            "options": { "tabSize": 4, "insertSpaces": true },
        });
        let answer = editor.request(&format!("textDocument/{method}"), params);
        assert!(
            !answer.as_str().is_some_and(|it| it.contains("bug")),
            "{method} at {line}:{character}"
        );
    }
}

#[test]
fn a_program_as_it_is_typed() {
    let mut editor = Editor::on(project());
    let program = editor.folder.read("p.mnd");
    for end in (0..program.len()).step_by(3) {
        let typed = &program[..end];
        editor.edit("p.mnd", typed);
        ask_everything(&mut editor, typed.matches('\n').count(), usize::from(u16::MAX));
    }
    editor.shut_down();
}

#[test]
fn a_half_typed_line_is_the_only_one_that_suffers() {
    let mut editor = Editor::on(project());
    let program = editor.folder.read("p.mnd");
    let with_file = program.replace("x w linear", "x m.weight linear");
    for text in [
        program.replace("} return y", "    y {ax\n} return y"),
        with_file.replace("const::w = [[1.0], [-1.0], [0.5]];", "const::m = dqt("),
    ] {
        editor.edit("p.mnd", &text);
        let found = editor.diagnostics("p.mnd");
        assert!(found.len() == 1 && found[0]["code"] == "EPARSE", "{found:?}");
        assert!(editor.hover("p.mnd", "hidden |relu").contains("relu"));
    }
}

#[test]
fn text_past_the_limits() {
    let mut editor = Editor::on(project());
    for text in [" ".repeat(mnc_language::MAX_SOURCE_BYTES + 1), "(".repeat(100_000)] {
        editor.edit("p.mnd", &text);
        assert_eq!(editor.diagnostics("p.mnd")[0]["code"], "ELIMIT");
        assert!(editor.ask("definition", "p.mnd", "|", json!({})).is_null());
    }
    editor.shut_down();
}

#[test]
fn bytes_that_are_no_text_and_messages_that_are_no_protocol() {
    let mut editor = Editor::on(project());
    let document = format!(r#"{{"uri": "{}", "version": 2}}"#, editor.uri("p.mnd"));
    let opening = format!(
        r#"{{"method": "textDocument/didChange", "params": {{"textDocument": {document}, "contentChanges": [{{"text": "in::a = '"#
    );
    for odd in [&b"\xff"[..], br"\ud800", br"\udc00", br"\u0000"] {
        editor.send(&[opening.as_bytes(), odd, br#"' $"}]}}"#].concat());
        assert!(editor.diagnostics("p.mnd").iter().any(|it| shown(&it["range"]) == "0:12-0:13"));
        (0..14).for_each(|character| ask_everything(&mut editor, 0, character));
    }
    for rubbish in ["", "{", "[]", &"[".repeat(10_000)] {
        editor.send(rubbish.as_bytes());
        assert_eq!(editor.answer(), "this is not JSON-RPC");
    }
    editor.send(br#"{"method": "textDocument/didOpen"}"#);
    assert!(editor.request("textDocument/hover", json!({})).is_string());
    editor.edit("p.mnd", "\u{feff}in::é\r= \u{1F600}\r\n");
    (0..12).for_each(|at| ask_everything(&mut editor, at / 3, at % 3 * 3));
    editor.shut_down();
}
