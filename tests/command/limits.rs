//! Input past a limit is refused by name, in little memory, and a lack of memory is no crash.

use std::fs::File;

use crate::folder::Folder;

const CAPPED: &str = "prlimit --as=2000000000";

/// Two values of `n` by `n` are alive at once.
const SQUARE: &str = "calc::lambda_flow f(n) { n n random softmax tensor_sum y = } return y;";
const RUNNERS: [&str; 3] = ["./p", "mnc run p.mnd", "mnc run p.mnd --target interp"];

fn assert_refused_everywhere(folder: &Folder, saying: &str) {
    for command in ["build", "run", "run --target interp", "run --target bark", "run --target hw"] {
        folder.run(&format!("{CAPPED} mnc {command} p.mnd")).fails(1, saying);
    }
}

#[test]
fn an_enormous_tensor() {
    let text = "calc::lambda_flow f() { 100000 100000 ones y = } return y;";
    assert_refused_everywhere(&Folder::with_program(0, text), "limit of 2147483647 elements");
    for finished in Folder::with_program(0, SQUARE).run_everywhere("", "--in n=100000") {
        finished.fails(1, "limit of 2147483647 elements");
    }
}

#[test]
fn a_doubly_recursive_unroll() {
    let text = "@unroll(256)\ncalc::lambda_flow f(a) { a 1 add f a 2 mul f add y = } return y;";
    let said = Folder::with_program(0, text).run(&format!("{CAPPED} mnc build p.mnd"));
    said.fails(1, "limit of 4194304 steps");
}

#[test]
fn a_hundred_thousand_open_brackets() {
    let text = format!("calc::lambda_flow f() {{ {} y = }} return y;", "[".repeat(100_000));
    assert_refused_everywhere(&Folder::with_program(0, &text), "limit of 256");
}

#[test]
fn a_source_of_a_gigabyte() {
    let folder = Folder::with_program(0, "#");
    File::options().write(true).open(folder.path("p.mnd")).unwrap().set_len(1 << 30).unwrap();
    folder.run(&format!("{CAPPED} mnc build p.mnd")).fails(1, "limit of 67108864 bytes");
}

#[test]
fn a_run_that_needs_more_memory_than_the_process_may_have() {
    let folder = Folder::with_program(0, SQUARE);
    folder.run("mnc build p.mnd -o p").succeeds();
    for runner in RUNNERS {
        let run = |start, side| folder.run(&format!("{start} {runner} --in n={side}"));
        let said = run(CAPPED, 40_000).fails(1, "out of memory for 1600000000 elements");
        assert!(said.ends_with("note: the limit on memory is 1907 MiB, set by ulimit\n"), "{said}");
        // Each value fits alone.
        run("env MNC_MAX_MEMORY_MIB=64", 3000).fails(1, "64 MiB, set by MNC_MAX_MEMORY_MIB");
        run("env MNC_MAX_MEMORY_MIB=64", 1500).succeeds();
        run("env MNC_MAX_MEMORY_MIB=1G", 3000).fails(1, "is not a whole number");
    }
}

#[test]
fn an_input_that_needs_more_memory_than_that() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(x) { x tensor_sum y = } return y;");
    folder.run("mnc build p.mnd -o p").succeeds();
    File::create(folder.path("large.json")).unwrap().set_len(1 << 30).unwrap();
    for runner in RUNNERS {
        let said = folder.run(&format!("env MNC_MAX_MEMORY_MIB=64 {runner} --inputs large.json"));
        said.fails(1, "the limit on memory is 64 MiB");
    }
}
