//! The cache of `mnc run`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;

use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS};

fn entries(folder: &Folder) -> Vec<PathBuf> {
    fs::read_dir(folder.path("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// What a run prints, and whether it has built anything. A build gives the cache a new file.
fn run(folder: &Folder, flags: &str) -> (String, bool) {
    let files = || {
        let entries = fs::read_dir(folder.path("cache")).into_iter().flatten();
        BTreeSet::from_iter(entries.map(|entry| entry.unwrap().metadata().unwrap().ino()))
    };
    let before = files();
    (folder.run(&format!("mnc run p.mnd {flags}")).succeeds(), files() != before)
}

#[test]
fn a_second_run_builds_nothing_whatever_its_inputs() {
    let folder = Folder::with_program(0, LAYER);
    assert_eq!(run(&folder, LAYER_INPUTS), (LAYER_PRINTS.into(), true));
    assert_eq!(run(&folder, LAYER_INPUTS), (LAYER_PRINTS.into(), false));
    let (printed, has_built) = run(&folder, "--in x=1x1:3 --in w=1x3:1,2,3");
    assert!(printed.ends_with("[2, 5, 8]\n") && !has_built);
}

#[test]
fn whatever_changes_the_code_misses() {
    let folder = Folder::with_program(0, LAYER);
    folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds();
    folder.run(&format!("mnc run p.mnd {LAYER_INPUTS} --freeze w")).succeeds();
    for flags in [
        "--trap-overflow",
        "--quant-mode sat",
        "-O0",
        "--no-buffer-reuse",
        "--shape x=2x2",
        "--range x=-9..9",
        "--cpu x86-64",
        "--freeze w --in w=2x1:5,7",
    ] {
        assert!(run(&folder, &format!("{LAYER_INPUTS} {flags}")).1, "{flags}");
    }
    folder.write("p.mnd", folder.read("p.mnd").replace("1 sub", "2 sub"));
    assert!(folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds().ends_with("[15, 0]\n"));
}

#[test]
fn a_damaged_entry_is_rebuilt_and_never_loaded() {
    let folder = Folder::with_program(0, LAYER);
    folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds();
    let entry = entries(&folder).remove(0);
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..0], &whole[..whole.len() / 2], &flipped] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds(), LAYER_PRINTS);
        assert!(fs::read(&entry).unwrap() == whole);
    }
}

#[test]
fn runs_at_the_same_time_share_one_entry() {
    let folder = Folder::with_program(0, LAYER);
    let start = |_| {
        folder
            .command(&format!("mnc run p.mnd {LAYER_INPUTS}"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in Vec::from_iter((0..8).map(start)) {
        assert_eq!(child.wait_with_output().unwrap().stdout, LAYER_PRINTS.as_bytes());
    }
    assert_eq!(entries(&folder).len(), 1);
}

#[test]
fn old_entries_make_room_and_other_files_stay() {
    let folder = Folder::with_program(0, LAYER);
    for name in ["cache/old.mnclib", "cache/notes.txt"] {
        folder.write(name, "");
        let file = fs::File::options().write(true).open(folder.path(name)).unwrap();
        file.set_len(1 << 30).and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap();
    }
    folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds();
    assert!(!folder.path("cache/old.mnclib").exists() && folder.path("cache/notes.txt").exists());
    assert!(!run(&folder, LAYER_INPUTS).1);
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let folder = Folder::with_program(0, LAYER);
    folder.write("cache", "a file where the folder should be");
    assert_eq!(folder.run(&format!("mnc run p.mnd {LAYER_INPUTS}")).succeeds(), LAYER_PRINTS);
}
