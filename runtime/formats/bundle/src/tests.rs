use std::fs;
use std::io::{self, Write};

use crate::{Bundle, Contents, verify_extracted};

/// Written by version 0.1.0, with six bytes for a runner. Every later release must read it.
const GOLDEN: &[u8] = include_bytes!("../golden/version1.bundle");

fn open(bytes: &[u8]) -> Result<Option<Bundle>, String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Bundle::open(file)
}

#[test]
fn the_golden_bundle_opens() {
    let bundle = open(GOLDEN).unwrap().unwrap();
    assert_eq!(io::read_to_string(bundle.data("./in/x.csv").unwrap()).unwrap(), "1,2\n");
    assert!(bundle.data("p.mnd").is_none());
}

#[test]
fn no_truncated_or_changed_bundle_opens() {
    for position in 0..GOLDEN.len() {
        let mut changed = GOLDEN.to_vec();
        changed[position] ^= 1;
        assert!(!matches!(open(&changed), Ok(Some(_))), "byte {position}");
        assert!(!matches!(open(&GOLDEN[..position]), Ok(Some(_))), "{position} bytes");
    }
}

#[test]
fn extraction_stays_in_its_folder_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (source, target) = (folder.path().join("x.csv"), folder.path().join("out"));
    fs::write(&source, "7").unwrap();
    let paths = vec![source.display().to_string()];
    let contents = Contents {
        script_name: "p.mnd".into(),
        script: b"text".into(),
        carries_script: true,
        paths,
        constants: Vec::new(),
        libraries: Vec::new(),
    };
    let bundle = open(&contents.append_to(b"runner".into()).unwrap()).unwrap().unwrap();
    bundle.extract(&target).unwrap();
    assert_eq!(fs::read(target.join("mnc-elsewhere/1-x.csv")).unwrap(), b"7");
    assert!(verify_extracted(&target).unwrap().contains("2 file(s)"));
    fs::write(target.join("p.mnd"), "edit").unwrap();
    assert!(verify_extracted(&target).unwrap_err().contains("p.mnd differs"));
    assert!(bundle.extract(&target).unwrap_err().contains("in the way"));
    assert_eq!(fs::read(target.join("p.mnd")).unwrap(), b"edit");

    fs::remove_file(target.join("p.mnd")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", target.join("p.mnd")).unwrap();
    assert!(verify_extracted(&target).unwrap_err().contains("p.mnd differs"));
}
