//! Executables that carry their data.

use std::fs;

use crate::folder::Folder;

const PROGRAM: &str = r#"in::x = csv("data/x.csv");
frame::t = jsonl("docs.jsonl");
in::w = t.values;
calc::lambda_flow f(x, w) { x w matmul y = } return y;
"#;
const PRINTS: &str = "flow 'f' outputs:\ny : [1x1] = [11]\n";

fn sources() -> Folder {
    let folder = Folder::with_program(0, PROGRAM);
    folder.write("data/x.csv", "1,2\n");
    folder.write("docs.jsonl", r#"{"a": 3} {"a": 4}"#);
    folder
}

/// A folder that holds the bundle `app` and nothing else.
fn bundled(command: &str) -> Folder {
    let (folder, elsewhere) = (sources(), Folder::new());
    folder.run(command).succeeds();
    fs::rename(folder.path("app"), elsewhere.path("app")).unwrap();
    elsewhere
}

#[test]
fn a_bundle_runs_without_its_files_and_takes_others_by_flag() {
    for command in [
        "mnc build p.mnd -o app --bundle --verify",
        "mnc run --bundle app p.mnd",
        "mnc run --bundle app --bundle-no-vm p.mnd",
    ] {
        let folder = bundled(command);
        folder.write("data/x.csv", "10,20\n");
        assert_eq!(folder.run("./app").succeeds(), PRINTS);
        assert!(folder.run("./app --in x=@data/x.csv").succeeds().contains("[110]"));
    }
}

#[test]
fn a_bundle_lists_extracts_and_verifies_its_files() {
    let folder = bundled("mnc build p.mnd -o app --bundle");
    let listing = folder.run("./app --bundle-list").succeeds();
    assert_eq!(folder.run("mnc inspect app").succeeds(), listing);
    folder.run("./app --bundle-extract out").succeeds();
    let hash = |name| folder.run(&format!("sha256sum out/{name}")).succeeds()[..64].to_owned();
    for name in ["data/x.csv", "docs.jsonl", "p.mnd"] {
        assert!(listing.lines().any(|line| line.contains(name) && line.starts_with(&hash(name))));
    }
    assert!(folder.run("./app --version").succeeds().contains(&hash("p.mnd")));
    assert_eq!(folder.run("env --chdir=out mnc run p.mnd").succeeds(), PRINTS);

    let checks = ["./app --bundle-verify out", "mnc run --bundle-verify out"];
    checks.iter().for_each(|check| assert!(folder.run(check).succeeds().contains("3 file(s)")));
    folder.write("out/data/x.csv", "1,3\n");
    checks.iter().for_each(|check| drop(folder.run(check).fails(1, "data/x.csv differs")));
}

#[test]
fn a_damaged_bundle_does_not_run() {
    let folder = bundled("mnc build p.mnd -o app --bundle");
    let bytes = fs::read(folder.path("app")).unwrap();
    let cell = bytes.windows(4).rposition(|window| window == b"1,2\n").unwrap();
    let changed = [&bytes[..cell], b"7", &bytes[cell + 1..]].concat();
    for (content, cause) in [(&changed[..], "data/x.csv does not match"), (&bytes[..cell], "cut")] {
        // A file that this process opens for writing may still be open in another test's child.
        folder.write("damaged", content);
        folder.run("cp damaged app").succeeds();
        folder.run("./app").fails(1, cause);
    }
}

#[test]
fn what_a_bundle_cannot_carry_is_refused() {
    let folder = sources();
    folder.run("mnc run --bundle app p.mnd --json").fails(2, "--json");
    folder.run("mnc run --bundle-no-vm p.mnd").fails(2, "--bundle");
    folder.run("mnc run --bundle p.mnd p.mnd").fails(2, "p.mnd");
    folder.run("mnc run --bundle ./docs.jsonl p.mnd").fails(2, "that is an input of frame::");
    fs::remove_file(folder.path("docs.jsonl")).unwrap();
    folder.run("mnc run --bundle app p.mnd").fails(1, "cannot bundle docs.jsonl");
    assert!(!folder.path("app").exists());
    let folder = Folder::with_program(0, r#"frame::t = images("*.png"); out::t = csv("t.csv");"#);
    folder.run("mnc build p.mnd --bundle").fails(1, "glob");
}
