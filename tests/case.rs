//! A case of `tests/cases`, as both test programs read it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub program: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    files_base64: BTreeMap<String, String>,
    inputs: Option<String>,
    #[serde(flatten)]
    pub expected: Expected,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    Reply(String),
    /// A code, or `any`.
    Refuses(String),
}

pub fn takes_every_case() -> bool {
    std::env::var_os("MNC_TEST_EVERY_CASE").is_some()
}

/// Those of the files with these names.
pub fn cases_about<'a>(topics: impl IntoIterator<Item = &'a str>) -> Vec<Case> {
    #[derive(Deserialize)]
    struct File {
        case: Vec<Case>,
    }

    let read = |topic| {
        let path = format!("{}/../tests/cases/{topic}.toml", env!("CARGO_MANIFEST_DIR"));
        toml::from_str::<File>(&fs::read_to_string(path).unwrap()).unwrap().case
    };
    topics.into_iter().flat_map(read).collect()
}

impl Case {
    /// Writes `p.mnd`, `inputs.json` and the case's own files.
    pub fn write_to(&self, folder: &Path) {
        let write = |name: &str, content: &[u8]| {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), content).unwrap();
        };
        write("p.mnd", self.program.as_bytes());
        write("inputs.json", self.inputs.as_deref().unwrap_or("{}").as_bytes());
        self.files.iter().for_each(|(name, text)| write(name, text.as_bytes()));
        for (name, text) in &self.files_base64 {
            write(
                name,
                &BASE64_STANDARD.decode(String::from_iter(text.split_whitespace())).unwrap(),
            );
        }
    }
}
