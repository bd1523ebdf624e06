//! What mnc tells people and editors: help, manual pages, colour and diagnostics as JSON.

use std::fs;

use serde_json::{Value, json};

use crate::folder::{Finished, Folder, LAYER, MNC};

const COMMANDS: [&str; 10] =
    ["build", "run", "serve", "lint", "test", "fmt", "explain", "inspect", "worker", "devices"];
const FAULTY: &str = "calc::lambda_flow f(x) {\n\"é\" nothing add y =\n} return y;\n";

#[test]
fn each_command_has_a_manual_page_and_examples_that_parse() {
    let folder = Folder::new();
    folder.run("mnc man .").succeeds();
    for command in COMMANDS {
        assert!(folder.read(&format!("mnc-{command}.1")).contains("Examples"), "{command}");
        let help = folder.run(&format!("mnc {command} --help")).succeeds();
        let examples = help.split_once("Examples:").expect(command).1;
        let lines = Vec::from_iter(examples.lines().filter_map(|line| line.split_once("mnc ")));
        assert!(!lines.is_empty(), "{command}");
        for (_, line) in lines {
            // The words are parsed up to --help, and nothing runs.
            let words = line.split(['<', '&', '|', '#']).next().unwrap().replace('\'', "");
            let words = words.split(" -- ").next().unwrap();
            folder.run(&format!("mnc {words} --help")).succeeds();
        }
    }
    folder.run("mnc man nowhere").fails(1, "cannot write to nowhere");
}

#[test]
fn colour_needs_a_terminal_and_yields_to_no_color() {
    let folder = Folder::with_program(0, FAULTY);
    for words in ["lint p.mnd", "--help"] {
        let on_terminal = |no_color: &str| {
            let mut command = folder.command("script --quiet /dev/null --command");
            command.arg(format!("'{MNC}' {words}")).env("TERM", "xterm").env("NO_COLOR", no_color);
            Finished::of(&mut command).stdout
        };
        let piped = folder.run(&format!("mnc {words}"));
        let printed = [on_terminal(""), on_terminal("1"), piped.stdout + &piped.stderr];
        assert_eq!(printed.map(|text| text.contains('\x1b')), [true, false, false], "{words}");
    }
}

#[test]
fn lint_gives_editors_one_json_array() {
    let folder = Folder::with_program(0, LAYER);
    assert_eq!(folder.run("mnc lint --format json p.mnd").succeeds(), "[]\n");
    let faulty = Folder::with_program(0, FAULTY).read("p.mnd");
    fs::write(folder.path("\"q\".mnd"), faulty).unwrap();
    let finished = folder.run("mnc lint --format json p.mnd \"q\".mnd");
    let found: Vec<Value> = serde_json::from_str(&finished.stdout).unwrap();
    finished.fails(1, "found errors in 1 file");
    let unbound = json!({"file": "\"q\".mnd", "line": 5, "column": 5, "end_line": 5,
        "end_column": 12, "severity": "error", "code": "E003",
        "message": "nothing binds 'nothing' here", "help": null, "calls": []});
    assert!(found.contains(&unbound), "{found:?}");
    assert!(found.iter().any(|it| it["code"] == "E029" && it["help"].is_string()), "{found:?}");
}
