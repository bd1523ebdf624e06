//! What the commands know of a program's other files.

use crate::folder::Folder;

/// `app/p.mnd`, which is run from the folder above it.
fn program() -> Folder {
    let folder = Folder::new();
    folder.write(
        "app/p.mnd",
        "mnd::quantmax=99; mnd::quantmin=-99; mnd::quantres=0;\nuse \"lib/steps.txt\";\n\
         calc::lambda_flow f(x) { x step y = } return y;\nout::y = csv(\"y.csv\");",
    );
    folder.write("app/lib/steps.txt", "calc::lambda_flow step(p) { p isqrt q = } return q;");
    folder
}

#[test]
fn a_refusal_at_run_time_shows_the_library_and_the_call() {
    let folder = program();
    for target in ["interp", "native"] {
        let finished = folder.run(&format!("mnc run app/p.mnd --target {target} --in x=-4"));
        let message = finished.fails(1, "--> app/lib/steps.txt:1:31");
        assert!(message.contains("'step' is called from app/p.mnd:3:28"), "{message}");
    }
}

#[test]
fn an_editor_is_told_the_library_and_the_call() {
    let folder = program();
    folder.write("app/lib/steps.txt", "calc::lambda_flow step(p) { p absent q = } return q;");
    let found: serde_json::Value =
        folder.run("mnc lint --format json app/p.mnd").stdout.parse().unwrap();
    assert_eq!(found[0]["file"], "app/lib/steps.txt");
    assert_eq!(
        found[0]["calls"],
        serde_json::json!([{"file": "app/p.mnd", "line": 3, "column": 28}])
    );
}

#[test]
fn a_changed_library_is_compiled_again() {
    let folder = program();
    assert!(folder.run("mnc run app/p.mnd --in x=16").succeeds().contains("= 4\n"));
    folder.write("app/lib/steps.txt", "calc::lambda_flow step(p) { p 1 add q = } return q;");
    assert!(folder.run("mnc run app/p.mnd --in x=16").succeeds().contains("= 17\n"));
}

#[test]
fn a_library_is_never_replaced() {
    let folder = program();
    let run = "mnc run app/p.mnd --target interp --in x=4 --out y=app/lib/steps.txt";
    folder.run(run).fails(2, "that is the source");
    folder.run("mnc build app/p.mnd -o app/lib/steps.txt").fails(2, "that is the source");
}

#[test]
fn an_extracted_bundle_builds_again() {
    let folder = program();
    folder.run("mnc build ./app/p.mnd --bundle -o bundle").succeeds();
    std::fs::remove_dir_all(folder.path("app")).unwrap();
    assert!(folder.run("./bundle --bundle-list").succeeds().contains("lib/steps.txt (a library)"));
    folder.run("./bundle --bundle-extract copy").succeeds();
    assert!(folder.run("mnc run copy/p.mnd --target interp --in x=9").succeeds().contains("= 3\n"));
}
