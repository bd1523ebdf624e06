//! Reads a file of tests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mnc_graph::Failure;
use mnc_language::Files;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use crate::source::{Disk, unreadable};

pub const ENDING: &str = ".test.toml";
const VERSION: u32 = 1;

pub struct Test {
    pub name: String,
    pub line: usize,
    pub subject: Subject,
    pub flow: Option<String>,
    /// What `--inputs` takes.
    pub inputs: Value,
    pub files: BTreeMap<String, String>,
    pub flags: Vec<String>,
    pub outcome: Outcome,
}

/// A path starts at the folder of the tests.
#[derive(Clone)]
pub enum Subject {
    File(PathBuf),
    /// A source within the file of tests, with each line at the number that it has there.
    Text(PathBuf, String),
}

pub enum Outcome {
    Gives { outputs: Map<String, Value>, tolerance: f64 },
    Refuses(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    version: Option<Spanned<u32>>,
    program: Option<PathBuf>,
    source: Option<Spanned<String>>,
    #[serde(default)]
    test: Vec<Spanned<WrittenTest>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenTest {
    name: String,
    source: Option<Spanned<String>>,
    flow: Option<String>,
    #[serde(default)]
    inputs: toml::Table,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    expect: toml::Table,
    tolerance: Option<f64>,
    refuses: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<Test>, Failure> {
    let text = Disk.read(path).map_err(|error| unreadable(path, &error))?;
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let line_of = |offset: usize| line_ends.partition_point(|&end| end < offset) + 1;
    let mistake = |offset: usize, cause: &str| {
        Failure::Usage(format!("{}:{}: {cause}", path.display(), line_of(offset)))
    };
    let written: Written = toml::from_str(&text)
        .map_err(|error| mistake(error.span().map_or(0, |it| it.start), error.message()))?;
    if let Some(version) = written.version.filter(|version| *version.get_ref() != VERSION) {
        return Err(mistake(
            version.span().start,
            &format!("this mnc reads only version {VERSION} of a file of tests"),
        ));
    } else if written.test.is_empty() {
        return Err(mistake(0, "it has no [[test]]"));
    }

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let within = |source: Spanned<String>| {
        // TOML drops a line end that follows the opening quotes.
        let is_on_next_line =
            text[source.span()].trim_start_matches(['\'', '"']).starts_with(['\r', '\n']);
        let above = line_of(source.span().start) - usize::from(!is_on_next_line);
        Subject::Text((*name).into(), "\n".repeat(above) + source.get_ref())
    };
    let shared = match (written.program, written.source) {
        (Some(_), Some(source)) => {
            return Err(mistake(source.span().start, "give either `program` or `source`"));
        }
        (Some(program), None) => Subject::File(program),
        (None, Some(source)) => within(source),
        (None, None) => {
            Subject::File(format!("{}.mnd", name.strip_suffix(ENDING).unwrap_or(&name)).into())
        }
    };
    let test = |test: Spanned<WrittenTest>| {
        let start = test.span().start;
        let WrittenTest { name, source, flow, inputs, files, flags, expect, tolerance, refuses } =
            test.into_inner();
        let outcome = match refuses {
            None if expect.is_empty() => {
                return Err(mistake(start, "a test needs `expect` or `refuses`"));
            }
            Some(_) if !expect.is_empty() => {
                return Err(mistake(start, "give either `expect` or `refuses`"));
            }
            _ if tolerance.is_some_and(|it| !(0.0..f64::INFINITY).contains(&it)) => {
                return Err(mistake(start, "`tolerance` is a number from 0 on"));
            }
            _ if inputs.values().chain(expect.values()).any(holds_infinity) => {
                return Err(mistake(start, "no input or output can be `inf`"));
            }
            Some(text) if text.is_empty() => {
                return Err(mistake(start, "`refuses` is some of the message's words"));
            }
            Some(text) => Outcome::Refuses(text),
            None => Outcome::Gives { outputs: object(expect), tolerance: tolerance.unwrap_or(0.0) },
        };
        let subject = source.map_or_else(|| shared.clone(), within);
        Ok(Test {
            name,
            line: line_of(start),
            subject,
            flow,
            inputs: object(inputs).into(),
            files,
            flags,
            outcome,
        })
    };
    written.test.into_iter().map(test).collect()
}

/// JSON would spell it `null`, which is a missing cell.
fn holds_infinity(value: &toml::Value) -> bool {
    match value {
        toml::Value::Float(number) => number.is_infinite(),
        toml::Value::Array(items) => items.iter().any(holds_infinity),
        toml::Value::Table(table) => table.values().any(holds_infinity),
        _ => false,
    }
}

fn object(table: toml::Table) -> Map<String, Value> {
    table.into_iter().map(|(name, value)| (name, json(value))).collect()
}

/// JSON spells a date as a string.
fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => object(table).into(),
        plain => serde_json::json!(plain),
    }
}
