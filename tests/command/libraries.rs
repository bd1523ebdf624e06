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

/// The same program, whose library adds a tensor of `app/lib/m.dqt`.
fn with_weights(value: i32) -> Folder {
    let folder = program();
    folder.write(
        "app/lib/steps.txt",
        "const::m = dqt(\"m.dqt\");\ncalc::lambda_flow step(p) { p m.layer.0.w add q = } return q;",
    );
    write_weights(&folder, value, "layer.0.w");
    folder
}

fn write_weights(folder: &Folder, value: i32, tensor: &str) {
    let header = "mnd::quantmax=99; mnd::quantmin=-99; mnd::quantres=0;";
    let export = format!("out::w = dqt(\"app/lib/m.dqt\", \"{tensor}\");");
    folder.write("export.mnd", format!("{header} in::w = [{value}]; {export}"));
    folder.run("mnc run export.mnd --target interp").succeeds();
}

#[test]
fn a_changed_constant_is_compiled_again() {
    let folder = with_weights(5);
    assert!(folder.run("mnc run app/p.mnd --in x=1").succeeds().contains("[6]"));
    write_weights(&folder, 7, "layer.0.w");
    assert!(folder.run("mnc run app/p.mnd --in x=1").succeeds().contains("[8]"));
}

#[test]
fn a_missing_tensor_is_refused_where_it_is_named() {
    let folder = with_weights(5);
    write_weights(&folder, 5, "layer.1.w");
    let message = folder.run("mnc run app/p.mnd --target interp --in x=1").fails(1, "'layer.1.w'");
    assert!(message.contains("--> app/lib/steps.txt:2:31"), "{message}");
}

#[test]
fn a_constant_is_neither_supplied_nor_replaced() {
    let folder = with_weights(5);
    let run = |flags| folder.run(&format!("mnc run app/p.mnd --target interp --in x=1 {flags}"));
    run("--out y=app/lib/m.dqt").fails(2, "the file of the constant 'steps::m.layer.0.w'");
    folder.run("mnc build app/p.mnd -o app/lib/m.dqt").fails(2, "the file of the constant");
    let folder = Folder::with_program(0, "const::w = 1; calc::lambda_flow f(w) { } return w;");
    folder.run("mnc run p.mnd --target interp --in w=2").fails(2, "'w' is a constant");
}

#[test]
fn artifacts_hold_their_constants() {
    let folder = with_weights(5);
    folder.run("mnc build app/p.mnd --bundle -o bundle").succeeds();
    folder.run("mnc build app/p.mnd --emit lib --verify --shape x=1").succeeds();
    folder.run("mnc build app/p.mnd --emit mnpk --verify --in x=1:1").succeeds();
    std::fs::remove_dir_all(folder.path("app")).unwrap();
    assert!(folder.run("./bundle --in x=1").succeeds().contains("[6]"));
    folder.run("./bundle --bundle-extract copy").succeeds();
    assert!(folder.run("mnc run copy/p.mnd --target interp --in x=2").succeeds().contains("[7]"));
}

#[test]
fn saturation_spares_lengths_and_refuses_the_standard_library() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(n) { n range dim y = } return y;");
    folder.write("q.mnd", folder.read("p.mnd").replace("range dim", "hann") + "\nuse std::signal;");
    folder.run("mnc run q.mnd --quant-mode sat --in n=8").fails(2, "std/signal.mnd");
    for finished in folder.run_everywhere("--quant-mode sat", "--in n=3000") {
        assert!(finished.succeeds().contains("y : scalar = 3000"));
    }
}
