//! `--emit bark` and `--emit mnpk`.

use crate::folder::Folder;

fn flow(body: &str) -> Folder {
    Folder::with_program(0, &format!("calc::lambda_flow f(x) {{\n{body}\n}} return y;\n"))
}

fn listing(folder: &Folder, flags: &str) -> String {
    folder.run(&format!("mnc build p.mnd -o out {flags}")).succeeds();
    folder.run("mnc inspect out").succeeds()
}

#[test]
fn a_module_computes_its_scalar_constants_and_takes_only_the_inputs() {
    let folder = flow("x 1000 div -7 add 2147483647 mul a =\n-2147483648 a sub 0 > y =");
    let listed = listing(&folder, "--emit bark --verify --shape x=?x3");
    assert_eq!(listed.matches("PARAM").count(), 1, "{listed}");
    assert!(!listed.contains("CONST"), "{listed}");
}

#[test]
fn a_tensor_constant_is_an_input_in_v1_and_a_literal_in_the_wide_encoding() {
    let folder = flow("[[1, 2], [3, 400]] w =\nx w matmul y =");
    let built = folder.run("mnc build p.mnd --emit bark --verify --shape x=3x2");
    assert!(built.stderr.contains("as tensor 1: [2x2] = [1, 2, 3, 400]"), "{built:?}");
    assert!(built.succeeds().contains("PASS: the module on the local VM and the interpreter"));
    let job = listing(&folder, "--emit mnpk --verify --in x=1x2:5,6");
    assert!(job.contains("tensor 1: [2x2] = [1, 2, 3, 400]"), "{job}");
    assert!(listing(&folder, "--emit bark --abi wide").contains("CONST [2x2] = [1, 2, 3, 400]"));
}

#[test]
fn an_op_that_no_worker_has_is_computed_at_once_if_it_needs_no_input() {
    let more: String = (1..20).map(|n| format!("2 3 {n} full add ")).collect();
    let folder = flow(&format!("x 2 3 random {more}abs add y ="));
    assert_eq!(listing(&folder, "--emit mnpk --verify --in x=5").matches("PARAM").count(), 2);
    folder.run("mnc build p.mnd --emit bark -O0").fails(3, "random on line 5");
    flow("x -4 isqrt add y =").run("mnc build p.mnd --emit bark").fails(1, "isqrt");
    flow("x 4000 4000 ones add y =").run("mnc build p.mnd --emit bark").fails(3, "ones on line 5");
}

#[test]
fn a_module_is_made_of_the_optimised_flow() {
    let folder = flow("x x mul a =\nx x mul b =\na b add y =");
    assert_eq!(listing(&folder, "--emit bark").matches("mul").count(), 1);
    assert_eq!(listing(&folder, "--emit bark -O0").matches("mul").count(), 2);
}

#[test]
fn over_budget_the_refusal_gives_both_figures() {
    let folder = flow("x relu y =\nrepeat(149):\n y x mul x add y =\nend");
    folder.run("mnc build p.mnd --emit bark").fails(3, "needs 300 values, and ABI v1 takes 256");
    assert!(!folder.path("p.bark").exists());
    assert!(listing(&folder, "--emit bark --abi wide").contains("300 of 4096 values"));
}

#[test]
fn what_v1_cannot_say_is_refused_with_its_line() {
    for (body, reason) in [
        ("x {kernel_size: 258} maxpool2d y =", "kernel_size is 258, and its field holds 1..255"),
        ("x x {padding: -1} conv2d y =", "padding is -1"),
        ("x {axis: 1} tensor_max y =", "no reduction along an axis"),
        ("x {rows: 2, cols: -1} reshape y =", "no such op"),
        ("x abs y =", "only mnc's own workers have this op"),
        ("x profile_vector y =", "no worker has this op"),
    ] {
        let message = flow(body).run("mnc build p.mnd --emit bark").fails(3, reason);
        assert!(message.contains("on line 5"), "{message}");
    }
}

#[test]
fn a_damaged_file_is_refused_with_the_place() {
    let folder = flow("x relu y =");
    folder.run("mnc build p.mnd --emit mnpk").fails(1, "no value for the input 'x'");
    folder.run("mnc build p.mnd --emit mnpk --in x=2:1,2").succeeds();
    let job = std::fs::read(folder.path("p.mnpk")).unwrap();
    folder.write("p.mnpk", &job[..job.len() - 1]);
    folder.run("mnc inspect p.mnpk").fails(1, "at byte 81, the data is cut short");
}

#[test]
fn only_a_file_for_workers_is_held_to_the_budget_of_one_job() {
    let folder = flow(&format!("x y =\nrepeat(256):\n y{} y =\nend", " x mul x add".repeat(9)));
    folder.run("mnc lint p.mnd").succeeds();
    folder.run("mnc lint p.mnd --portable").fails(1, "has 4609 values");
    for emit in ["bark", "mnpk --in x=1:1"] {
        folder.run(&format!("mnc build p.mnd --abi wide --emit {emit}")).fails(3, "ELIMIT");
    }
}

#[test]
fn a_workers_refusal_has_the_names_and_the_line() {
    let finished = flow("x 1 sub log y =").run("mnc run p.mnd --target bark --in x=2:5,1");
    let message = finished.fails(1, "log cannot compute 'y': element 1 of 'x 1 sub' is 0");
    assert!(message.contains("p.mnd:5:9"), "{message}");
}
