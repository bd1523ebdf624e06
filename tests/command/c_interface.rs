//! The C interface, through `tests/c/caller.c`.

use crate::folder::{Folder, repository};

const FIRST: &str = "\
in::bias = 1;
in::gain = 3;
calc::lambda_flow layer(x, w) {
    x w matmul gain mul bias add relu y =
    y tensor_sum total =
} return y, total, x;
calc::lambda_flow step(state) { state 2 mul next = } return next;
calc::ml::knn fit(rows, labels) {k: 1, standardize: true} return model;
calc::lambda_flow recall(rows, labels) { rows labels fit rows ml_predict same = } return same;";

const SECOND: &str = "\
calc::lambda_flow square(v) { v v mul s = } return s;
calc::ml::pca axes(samples) {components: 1} return model;";

fn call_through(kind: &str, extension: &str, compiler: &str) {
    let folder = Folder::with_program(0, FIRST);
    folder.write("q.mnd", folder.read("p.mnd").replace(FIRST, SECOND));
    let hints = "--shape v=? --range v=-100..100 --deny-wrap";
    folder
        .run(&format!("mnc build p.mnd --emit {kind} -o first.{extension} --freeze gain"))
        .succeeds();
    folder
        .run(&format!("mnc build q.mnd --emit {kind} -o second.{extension} --prefix other {hints}"))
        .succeeds();
    folder.write("caller.c", std::fs::read(repository("tests/c/caller.c")).unwrap());
    let files = format!("caller.c -x none ./first.{extension} ./second.{extension}");
    folder
        .run(&format!("{compiler} -Wall -Wextra -Werror -pthread {files} -ldl -o caller"))
        .succeeds();
    assert_eq!(folder.run("./caller").succeeds(), "all checks hold\n");
}

#[test]
fn two_libraries_serve_a_c_program() {
    call_through("lib", "so", "cc -std=c11");
}

#[test]
fn two_objects_link_into_a_cxx_program() {
    call_through("obj", "o", "c++ -x c++");
}
