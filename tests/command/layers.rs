//! Dependencies point one way, as `docs/architecture.md` lays them out.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::folder::{Finished, repository};

/// A folder is in the layer of the longest entry that it starts with. MLIR begins at `dialect`.
const LAYERS: [&[&str]; 7] = [
    &["frontend/ops", "frontend/graph", "frontend/descriptors", "scripts"],
    &["runtime", "bark-target"],
    &["dialect/primitives"],
    &["frontend", "hw/netlist", "hw/circuit"],
    &["dialect", "lowering/passes"],
    &["lowering", "codegen", "hw"],
    &["runtime/oracle", "tools", "tests"],
];

fn layer(path: &Path) -> usize {
    let entries = (0..).zip(LAYERS).flat_map(|(layer, all)| all.iter().map(move |it| (it, layer)));
    let found = entries.filter(|(entry, _)| path.starts_with(entry)).max_by_key(|(it, _)| it.len());
    found.unwrap_or_else(|| panic!("{} is in no layer", path.display())).1
}

/// The folders of each crate and of one of ours that it depends on, unless only its tests do.
fn dependencies() -> Vec<(PathBuf, PathBuf)> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--offline", "--no-deps", "--format-version=1"]);
    let metadata: Value = Finished::of(&mut cargo).succeeds().parse().unwrap();
    let root = repository("").canonicalize().unwrap();
    let relative = |path: &str| Path::new(path).strip_prefix(&root).unwrap().to_owned();
    let mut pairs = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let user = package["manifest_path"].as_str().unwrap().trim_end_matches("Cargo.toml");
        let used = package["dependencies"].as_array().unwrap().iter();
        let ours = used.filter(|it| it["kind"] != "dev").filter_map(|it| it["path"].as_str());
        pairs.extend(ours.map(|used| (relative(user), relative(used))));
    }
    pairs
}

#[test]
fn no_crate_depends_on_a_later_layer() {
    assert_eq!(dependencies().iter().find(|(user, used)| layer(used) > layer(user)), None);
}

/// Asserts that the crates under these folders depend only on each other.
fn assert_closed(folders: &[&str]) {
    let holds = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
    assert_eq!(dependencies().iter().find(|(user, used)| holds(user) && !holds(used)), None);
}

#[test]
fn the_frontend_and_the_passes_depend_on_no_runtime_crate() {
    assert_closed(&["frontend", "lowering/passes", "dialect", "scripts"]);
}

#[test]
fn the_core_depends_on_no_algorithm() {
    assert_closed(&["runtime/kernels/core", "runtime/kernels/product", "frontend/ops", "scripts"]);
}
