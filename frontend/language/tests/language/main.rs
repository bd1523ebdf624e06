//! Tests of the frontend through its public interface.

mod constants;
mod declarations;
mod diagnostics;
mod graphs;
mod keys;
mod levels;
mod libraries;
mod limits;
mod loops;
mod masks;
mod models;
mod mutation;
mod own_keys;
mod portable;
mod prints;
mod recovery;
mod scales;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use mnc_graph::Program;
use mnc_language::{Files, Script, Settings};

const HEADER: &str = "mnd::quantmax=100; mnd::quantmin=-100; mnd::quantres=2;\n";

/// Checks the items under a header of one line, which leaves out the directives that they set.
/// A line `--- PATH` starts another file.
fn check(items: &str) -> Script {
    check_with(items, Settings::default())
}

struct Memory<'a>(HashMap<&'a str, &'a str>);

impl Files for Memory<'_> {
    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        let mut plain = PathBuf::new();
        for part in path {
            if part != ".." || !plain.pop() {
                plain.push(part);
            }
        }
        Ok(plain)
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let text = self.0.get(self.identify(path)?.to_str().unwrap());
        Ok(text.ok_or(io::ErrorKind::NotFound)?.to_string())
    }
}

fn check_with(files: &str, settings: Settings) -> Script {
    let mut files = files.split("\n--- ");
    let items = files.next().unwrap();
    let files = Memory(files.map(|file| file.split_once('\n').unwrap()).collect());
    let is_set = |directive: &str| {
        directive.split_inclusive('=').next().is_some_and(|start| items.contains(start))
    };
    let header: Vec<_> = HEADER.split_whitespace().filter(|it| !is_set(it)).collect();
    let settings = Settings { files: Some(&files), ..settings };
    Script::check_with("test.mnd", &format!("{}\n{items}", header.join(" ")), settings)
}

/// A flow `f(a)` that returns `y`.
fn flow(body: &str) -> String {
    format!("calc::lambda_flow f(a) {{\n    {}\n}} return y;", body.replace('\n', "\n    "))
}

/// The items, then a flow that is free of problems.
fn beside_flow(items: &str) -> String {
    format!("{items}\ncalc::lambda_flow f(a) {{ a y = }} return y;")
}

fn compile(items: &str) -> Program {
    let script = check(items);
    script.compile(None).unwrap_or_else(|failure| panic!("{}{failure}", script.render(false)))
}

/// The ops of the last flow in order, each with its keys.
fn ops(items: &str) -> String {
    let shown = |op: &mnc_ops::Op| {
        let keys = op.parameters().map(|(key, value)| format!(" {}={value}", key.name()));
        op.kind.name().to_owned() + &String::from_iter(keys)
    };
    let flow = compile(items).flows.pop().unwrap();
    Vec::from_iter(flow.ops().map(|(_, op, _)| shown(op))).join(", ")
}

/// The code of each diagnostic, with `-` for a refusal that has none.
fn codes(script: &Script) -> Vec<String> {
    let codes = script.diagnostics().iter().map(|diagnostic| diagnostic.code());
    codes.map(|code| code.map_or("-".to_owned(), |code| code.to_string())).collect()
}

/// Snapshots each source beside its messages, after asserting the codes that it draws.
fn snapshot(name: &str, cases: &[(String, &str)]) {
    let mut text = String::new();
    for (items, expected) in cases {
        let script = check(items);
        let messages = script.render(false);
        assert_eq!(codes(&script).join(" "), *expected, "\n{items}\n{messages}");
        text += &format!("----- source, from line 2\n{items}\n----- messages\n{messages}\n");
    }
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}
