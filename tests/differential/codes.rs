//! Generates what lists the language's words for readers: the table of codes in
//! `docs/diagnostics.md`, and the ops in the editor's grammar.

use std::collections::BTreeSet;

use mnc_language::{Code, term_names};

use crate::targets::assert_current;

const HEADING: &str = "| Code | Meaning |\n|---|---|\n";

#[test]
fn the_table_in_the_docs_is_current_and_whole() {
    let all: toml::Table =
        include_str!("../../tools/src/commands/explain/codes.toml").parse().unwrap();
    assert_eq!(Code::all().find(|code| !all.contains_key(&code.to_string())), None);
    let row = |(code, it): (&String, &toml::Value)| {
        format!("| {code} | {} |\n", it["summary"].as_str().unwrap())
    };
    let rows = String::from_iter(all.iter().map(row));
    assert_current("docs/diagnostics.md", |page| {
        format!("{}{HEADING}{rows}", page.split(HEADING).next().unwrap())
    });
}

#[test]
fn the_grammar_has_every_op() {
    const OPENING: &str = "\"name\": \"support.function.op.maned\",\n      \"match\": \"";
    let is_word =
        |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let words = Vec::from_iter(BTreeSet::from_iter(term_names().filter(is_word))).join("|");
    assert_current("tools/vscode/maned.tmLanguage.json", |grammar| {
        let (before, rest) = grammar.split_once(OPENING).unwrap();
        format!(
            "{before}{OPENING}-rot\\\\b|\\\\b(?:{words})\\\\b\"{}",
            rest.split_once('"').unwrap().1
        )
    });
}
