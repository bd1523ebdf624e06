//! `mnc explain CODE`.

use std::collections::BTreeMap;

use mnc_graph::Failure;
use serde::Deserialize;

/// What an example starts with unless it has a header of its own.
const HEADER: &str = "mnd::quantmax=100; mnd::quantmin=-100; mnd::quantres=2;\n\n";

#[derive(Deserialize)]
struct Explanation {
    summary: String,
    cause: String,
    fix: String,
    wrong: String,
    right: String,
    /// What reports the example's mistake, if `mnc lint` does not.
    command: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

pub fn has_form_of_code(word: &str) -> bool {
    let rest = word.strip_prefix(['E', 'W', 'e', 'w']).unwrap_or_default();
    let is_number = !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit());
    is_number || ["parse", "limit"].iter().any(|name| name.eq_ignore_ascii_case(rest))
}

pub fn explain(code: &str) -> Result<String, Failure> {
    let all: BTreeMap<String, Explanation> = toml::from_str(include_str!("codes.toml"))
        .map_err(|error| Failure::Internal(error.to_string()))?;
    let code = code.to_ascii_uppercase();
    let Some(Explanation { summary, cause, fix, wrong, right, command, files }) = all.get(&code)
    else {
        let known = Vec::from_iter(all.keys().map(String::as_str)).join(" ");
        return Err(Failure::Usage(format!(
            "no diagnostic has the code {code}; the codes are {known}"
        )));
    };
    let indented = |text: &str| {
        String::from_iter(
            text.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n"),
        )
    };
    let program = |text: &str| {
        indented(&format!("{}{text}", if text.contains("mnd::quantres") { "" } else { HEADER }))
    };
    let files = String::from_iter(files.iter().map(|(name, text)| match text.contains('\0') {
        true => format!("With a binary file {name}:\n\n"),
        false => format!("With this in {name}:\n\n{}\n", indented(text)),
    }));
    let command = command.as_deref().unwrap_or("mnc lint example.mnd");
    Ok(format!(
        "{code}: {summary}\n\n{}\n\n{files}`{command}` reports {code} for this program:\n\n{}\nFix: {}\n\n{}",
        cause.trim(),
        program(wrong),
        fix.trim(),
        program(right),
    ))
}
