//! Dependencies point one way, as `docs/architecture.md` lays them out.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::folder::{Finished, repository};

/// A folder is in the layer of the longest entry that it starts with.
const LAYERS: [&[&str]; 5] = [
    &["frontend/ops", "frontend/graph", "scripts"],
    &["runtime", "bark-target"],
    &["frontend", "hw/netlist", "hw/circuit"],
    &["dialect", "lowering", "codegen", "hw", "bark-target/emit"],
    &["runtime/oracle", "tools", "tests"],
];

fn layer(path: &Value) -> usize {
    let root = repository("").canonicalize().unwrap();
    let path = Path::new(path.as_str().unwrap()).strip_prefix(root).unwrap();
    let entries = (0..).zip(LAYERS).flat_map(|(layer, all)| all.iter().map(move |it| (it, layer)));
    let found = entries.filter(|(entry, _)| path.starts_with(entry)).max_by_key(|(it, _)| it.len());
    found.unwrap_or_else(|| panic!("{} is in no layer", path.display())).1
}

#[test]
fn no_crate_depends_on_a_later_layer() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--offline", "--no-deps", "--format-version=1"]);
    let metadata: Value = Finished::of(&mut cargo).succeeds().parse().unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for ours in dependencies.filter(|it| it["path"].is_string() && it["kind"] != "dev") {
            let is_allowed = layer(&ours["path"]) <= layer(&package["manifest_path"]);
            assert!(is_allowed, "{} depends on {}", package["name"], ours["name"]);
        }
    }
}
