//! What an editor does with any text: formats it, and asks about places in it.

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use mnc_language::syntax::format;
use mnc_language::{Files, Script};
use mnc_lsp::{Host, Probe};
use serde_json::json;

use crate::source;

/// The codes of the diagnostics, and the graphs without the places of their values.
fn meaning(text: &str) -> String {
    let script = Script::check("fuzz.mnd", text);
    let codes = Vec::from_iter(script.diagnostics().iter().map(|it| format!("{:?}", it.code())));
    let program = script.compile(None).ok();
    let flows = program.iter().flat_map(|program| &program.flows);
    let kinds = Vec::from_iter(flows.flat_map(|flow| &flow.nodes).map(|node| &node.kind));
    format!(
        "{codes:?}{kinds:?}{:?}",
        program.as_ref().map(|it| (&it.plan.prints, &it.plan.devices))
    )
}

pub fn run_format(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let once = match format("fuzz.mnd", &text, false) {
        Ok(once) => once,
        Err(diagnostics) => {
            assert!(!diagnostics.contains("fuzz.mnd (once formatted):"), "{diagnostics}");
            return false;
        }
    };
    assert_eq!(format("fuzz.mnd", &once, false).as_ref(), Ok(&once));
    let ink = |text: &str| {
        text.replace(|it: char| it.is_ascii_whitespace() || ";,\u{feff}".contains(it), "")
    };
    let sorted = |text: &str| {
        let mut bytes = ink(text).into_bytes();
        bytes.sort_unstable();
        bytes
    };
    assert_eq!(sorted(&once), sorted(&text), "{once}");
    assert_eq!(meaning(&once), meaning(&text), "{once}");
    true
}

/// A machine with no files.
struct Bare;

impl Files for Bare {
    fn identify(&self, _: &Path) -> io::Result<PathBuf> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn read(&self, _: &Path) -> io::Result<String> {
        Err(io::ErrorKind::NotFound.into())
    }
}

impl Host for Bare {
    fn disk(&self) -> &dyn Files {
        self
    }

    fn standard_file(&self, name: &str, _: &str) -> Option<PathBuf> {
        Some(name.into())
    }

    fn probe(&self, probe: &Probe) -> Option<String> {
        let script = probe.buffers.check(&probe.program, self, Some(probe.probe)).script;
        script.compile(None).ok().map(|program| program.flows.len().to_string())
    }
}

/// Each is a source with a line and a column before it.
pub fn session_seeds() -> Vec<Vec<u8>> {
    let seeds = source::seeds().into_iter().zip((0..=u8::MAX).cycle()).step_by(4);
    seeds.map(|(text, count)| [&[3 + count % 4, count % 29], &text[..]].concat()).collect()
}

pub fn run_session(bytes: &[u8]) -> bool {
    let [line, character, text @ ..] = bytes else { return false };
    let params = json!({
        "textDocument": { "uri": "untitled:1", "languageId": "maned", "version": 1, "text": String::from_utf8_lossy(text) },
        "position": { "line": line, "character": character },
        "options": { "tabSize": 4, "insertSpaces": true },
        "newName": "renamed",
        "context": { "includeDeclaration": true },
    });
    let requests = ["hover", "definition", "completion", "references", "rename", "formatting"].map(
        |method| json!({ "id": 1, "method": format!("textDocument/{method}"), "params": params }),
    );
    let greeting = json!({ "id": 0, "method": "initialize" });
    let opening = json!({ "method": "textDocument/didOpen", "params": params });
    let bodies = [&greeting, &opening]
        .into_iter()
        .chain(&requests)
        .map(|message| message.to_string().into_bytes());
    // The bytes themselves come last, as a message and then in place of a header.
    let framed = bodies
        .chain([text.to_vec()])
        .flat_map(|body| [format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(), body]);
    let (input, mut output) =
        (framed.flatten().chain(text.iter().copied()).collect::<Vec<_>>(), Vec::new());
    let _ = mnc_lsp::serve(Cursor::new(input), &mut output, &Bare);
    let output = String::from_utf8(output).unwrap();
    assert!(!output.contains(r#""error":{"code":-32603"#), "{output}");
    !output.contains(r#""severity":1"#)
}
