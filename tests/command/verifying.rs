//! `--verify`.

use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS};

#[test]
fn a_run_says_which_two_it_compared() {
    let folder = Folder::with_program(0, LAYER);
    let verdict = "verify: PASS: native code and the interpreter agree exactly on 1 output\n";
    assert_eq!(
        folder.run(&format!("mnc run p.mnd --verify {LAYER_INPUTS}")).succeeds(),
        format!("{LAYER_PRINTS}{verdict}")
    );
    assert!(
        folder
            .run(&format!("mnc run p.mnd --verify --target interp {LAYER_INPUTS}"))
            .succeeds()
            .ends_with(verdict)
    );
    let quiet = folder.run(&format!("mnc run p.mnd --verify --json {LAYER_INPUTS}"));
    assert_eq!((quiet.stdout.lines().count(), quiet.stderr.as_str()), (1, verdict));
    folder.run("mnc run p.mnd --verify --in x=1 --in w=1").fails(1, "both refuse this run");
}

#[test]
fn a_build_checks_its_artifact_on_inputs_or_on_samples() {
    let folder = Folder::with_program(
        0,
        &format!("in::x = csv(\"later.csv\");\nin::w = 2 1 random;\n{LAYER}"),
    );
    for (kind, subject) in
        [("exe", "the executable"), ("lib", "the library"), ("obj", "the object")]
    {
        for (flags, runs) in [
            (LAYER_INPUTS, "1 run"),
            ("--shape x=?x2", "7 runs"),
            ("--shape x=1x2 --in x=1x2:3,4", "8 runs"),
        ] {
            let verdict =
                folder.run(&format!("mnc build p.mnd --verify --emit {kind} {flags}")).succeeds();
            assert_eq!(
                verdict,
                format!(
                    "verify: PASS: {subject} and the interpreter agree exactly on 1 output in {runs}\n"
                )
            );
        }
    }
}

#[test]
fn a_build_needs_one_run_that_answers() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x) { x sqrt y = } return y;");
    folder.run("mnc build p.mnd --verify").fails(2, "give 'x' a value");
    folder
        .run("mnc build p.mnd --verify --shape x=3 --range x=-9..-1")
        .fails(2, "no answer from any sample");
    folder.run("mnc build p.mnd --verify --in x=-1").fails(1, "negative");
    folder.run("mnc build p.mnd --verify --emit asm --in x=1").fails(2, "--emit exe");
    assert!(!folder.path("p").exists());
    assert!(folder.run("mnc build p.mnd --verify --shape x=9").succeeds().contains("both refuse"));
}

#[test]
fn samples_fit_the_other_shapes_and_the_memory() {
    let folder = Folder::with_program(0, LAYER);
    let verdict = folder.run("mnc build p.mnd --verify --shape x=5x? --shape w=64x10").succeeds();
    assert!(verdict.contains("in 7 runs"), "{verdict}");
    let huge = "mnc build p.mnd --verify --shape x=40000x40000 --shape w=40000x1";
    folder
        .run(&format!("prlimit --as=2000000000 {huge}"))
        .fails(2, "out of memory for a sample of 'x'");
}

/// The linker is given the code of a program that adds where this one subtracts.
#[test]
fn a_miscompiled_artifact_is_caught_and_replaces_nothing() {
    let folder = Folder::with_program(0, LAYER);
    folder.write("wrong.mnd", folder.read("p.mnd").replace("sub", "add"));
    folder.write("swap.c", include_str!("../c/swap.c"));
    folder.run("cc -shared -fPIC swap.c -o swap.so").succeeds();
    let with_linker = |action: &str, line: &str| {
        let mut command = folder.command(line);
        crate::folder::Finished::of(command.env("LD_PRELOAD", "./swap.so").env("ACTION", action))
    };
    folder.write("good", "an earlier build");
    for (kind, subject) in [("exe", "the executable"), ("lib", "the library")] {
        with_linker("keep", &format!("mnc build wrong.mnd --emit {kind}")).succeeds();
        let mismatch = format!(
            "output 'y' of 'layer' at index 0 is 18 in {subject}, and 16 in the interpreter"
        );
        with_linker(
            "swap",
            &format!("mnc build p.mnd -o good --emit {kind} --verify {LAYER_INPUTS}"),
        )
        .fails(4, &mismatch);
    }
    assert_eq!(folder.read("good"), "an earlier build");
    with_linker("swap", &format!("mnc run p.mnd --verify {LAYER_INPUTS}"))
        .fails(4, "is 18 in native code");
}
