use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use mnc_graph::{Action, Container, Output};
use tempfile::TempDir;

use super::*;
use crate::guard::check_actions;
use crate::hooks::ACTION_SOURCES;
use crate::places::Places;

fn files_in_source(action: &Action) -> Vec<PathBuf> {
    let Action::Ingestion { source, .. } = action else { return Vec::new() };
    fs::read_dir(source).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// It holds `w`, `v`, `shards/a.npy`, and a link `de` to `d/e`.
fn folder() -> TempDir {
    ACTION_SOURCES.install(files_in_source);
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    for name in ["shards", "d/e"] {
        fs::create_dir_all(at(name)).unwrap();
    }
    for name in ["w", "v", "shards/a.npy"] {
        fs::write(at(name), "").unwrap();
    }
    symlink("d/e", at("de")).unwrap();
    folder
}

fn program(folder: &Path, ingestions: &[(&str, &str)], outputs: &[&str]) -> Plan {
    let at = |name: &str| format!("{}/{name}", folder.display());
    let ingestion = |&(source, target): &(&str, &str)| Action::Ingestion {
        source: at(source),
        target: at(target),
        places: 0,
        container: Container::Dqt,
    };
    let output = |&path: &&str| Output {
        name: "y".to_owned(),
        value: None,
        frame: None,
        format: csv(),
        path: at(path),
    };
    Plan {
        actions: ingestions.iter().map(ingestion).collect(),
        outputs: outputs.iter().map(output).collect(),
        ..plan(Vec::new(), Vec::new())
    }
}

#[test]
fn no_output_replaces_a_file_of_an_action() {
    let folder = folder();
    let ingestions = [("w", "i.dqt"), ("v", "d"), ("shards", "whole"), ("whole", "again")];
    let check = |path| Places::of(&program(folder.path(), &ingestions, &[path]), &[]).map(drop);
    for path in ["w", "d/../w", "shards/a.npy"] {
        assert_fails(check(path), 1, "that is an input of a tensor:: action");
    }
    for path in ["./i.dqt", "de/../v.dqt", "whole/a.dqt", "again/a.dqt"] {
        assert_fails(check(path), 1, "that is the target of a tensor:: action");
    }
    for path in ["shards/y.csv", "whole/b.dqt", "d/y.csv"] {
        assert_eq!(check(path), Ok(()));
    }
}

#[test]
fn no_action_replaces_a_file_of_an_earlier_one() {
    let folder = folder();
    let check = |first, second| check_actions(&program(folder.path(), &[first, second], &[]));
    assert_fails(check(("w", "i"), ("v", "./i")), 1, "the target of an earlier");
    assert_fails(check(("shards", "o"), ("v", "o/a.dqt")), 1, "the target of an earlier");
    assert_fails(check(("w", "i"), ("v", "w")), 1, "an input of an earlier");
    assert_eq!(check(("w", "o/"), ("v", "o/")), Ok(()));
    assert_eq!(check(("w", "i"), ("i", "j")), Ok(()));
}

#[test]
fn the_way_up_from_a_link_starts_where_it_leads() {
    let folder = folder();
    let check = |paths: &[&str]| Places::of(&program(folder.path(), &[], paths), &[]).map(drop);
    assert_eq!(check(&["de/../a", "a"]), Ok(()));
    assert_fails(check(&["de/../a", "d/a"]), 1, "writes that file too");
    assert_fails(check(&["d/../a", "a"]), 1, "writes that file too");
}

#[test]
fn exports_share_a_file_under_any_spelling_but_no_name() {
    let folder = folder();
    let files = |tensors: [&str; 2]| {
        let mut plan = program(folder.path(), &[], &["d/../a.dqt", "a.dqt"]);
        for (output, tensor) in plan.outputs.iter_mut().zip(tensors) {
            output.format = Format::Dqt { tensor: tensor.to_owned() };
        }
        Places::of(&plan, &[]).map(|places| places.files)
    };
    assert_eq!(files(["x", "y"]), Ok(vec![vec![0, 1]]));
    assert_fails(files(["x", "x"]), 1, "writes the tensor 'x' to that file too");
}
