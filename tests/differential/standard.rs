//! Generates `docs/std.md` from the comments of the standard library.

use std::fs;
use std::path::Path;

use crate::targets::assert_current;

const OPENING: &str = "# The standard library

mnc includes five [libraries](libraries.md) of ready-made [flows](glossary.md). After `use std::nn;`, call a flow as you would
an op: `x {slope: 0.2} leaky_relu y =`.

- The tables show each flow's [keys](language.md#a-flows-own-keys) in braces, with their defaults. `?` marks an optional key.
- The key `of` names a layer in [a file of constants](language.md#constants). With `{of: model.fc}`, `of.bias` is `model.fc.bias`.
- Additions and subtractions broadcast. They wrap on overflow, as `add` and `sub` do, except in dense, recurrent and imported
  layers, where overflow is a run-time error.
- The flows compute values outside the program's declared range, so `--quant-mode sat` rejects a program that calls one.

[functions.md](functions.md#the-standard-library) gives their accuracy. `make docs` generates this page from the libraries' comments.
";

/// The comment that opens a paragraph, on one line.
fn comment(paragraph: &str) -> String {
    Vec::from_iter(paragraph.lines().map_while(|line| line.strip_prefix("# "))).join(" ")
}

fn section(library: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../frontend/language/std");
    let text = fs::read_to_string(folder.join(library).with_extension("mnd")).unwrap();
    let row = |paragraph: &str| {
        let (head, rest) = paragraph.split_once("calc::lambda_flow ")?.1.split_once(" {\n")?;
        let returns = rest.rsplit_once("} return ")?.1.trim().trim_end_matches(';');
        let about = comment(paragraph);
        assert!(head.starts_with('_') || !about.is_empty(), "{head} has no comment");
        (!head.starts_with('_')).then(|| format!("| `{head}` | `{returns}` | {about} |\n"))
    };
    let rows = String::from_iter(text.split("\n\n").filter_map(row));
    let heading = "| Flow | Returns | Meaning |\n|---|---|---|";
    format!("\n## `std::{library}`\n\n{}\n\n{heading}\n{rows}", comment(&text))
}

#[test]
fn the_page_in_the_docs_is_current() {
    let sections = ["nn", "signal", "linalg", "scores", "micro"].map(section).concat();
    assert_current("docs/std.md", |_| format!("{OPENING}{sections}"));
}
