//! `mnc test`, and with it the standard library.

use crate::folder::{Folder, LAYER, check_all, files_in};

const PASSING: &str = "[[test]]\nname = \"clips\"\ninputs = { x = [[1, 2], [-3, -4]], w = [[5], [6]] }\nexpect = { y = [[16], [0]] }\n";

#[test]
fn the_standard_library_passes_its_tests() {
    check_all(&files_in("frontend/language/std", "toml"), |file| {
        let finished =
            Folder::new().run(&format!("mnc test {} --target interp,native", file.display()));
        (finished.status != Some(0)).then(|| finished.stdout + &finished.stderr)
    });
}

#[test]
fn a_test_runs_on_every_target_from_any_folder() {
    let folder = Folder::with_program(0, &format!("{LAYER}out::y = csv(\"y.csv\");"));
    folder.write("lib/p.mnd", folder.read("p.mnd"));
    folder.write("lib/p.test.toml", PASSING);
    let printed = folder.run("mnc test --target interp,native,bark,hw --triple aarch64").succeeds();
    insta::assert_snapshot!(printed, @r"
    ok    ./lib/p.test.toml:1: clips [interp]
    ok    ./lib/p.test.toml:1: clips [native]
    ok    ./lib/p.test.toml:1: clips [bark]
    ok    ./lib/p.test.toml:1: clips [hw]
    ok    ./lib/p.test.toml:1: clips [aarch64]
    5 tests passed
    ");
    assert!(folder.run("mnc test lib/p.mnd").succeeds().ends_with("[native]\n1 test passed\n"));
    assert!(!folder.path("y.csv").exists() && !folder.path("lib/y.csv").exists());
}

#[test]
fn a_file_of_the_first_version_passes() {
    let folder = Folder::with_program(0, LAYER);
    folder.write("p.test.toml", include_str!("version1.test.toml"));
    folder.write("w.csv", "5\n6\n");
    assert!(folder.run("mnc test").succeeds().ends_with("2 tests passed\n"));
    assert!(folder.run("mnc test --filter trap").succeeds().ends_with("1 test passed\n"));
}

#[test]
fn a_failure_shows_its_difference_and_the_rest_still_run() {
    let folder = Folder::with_program(2, "calc::lambda_flow f(x) { x sqrt y = } return y;");
    let test =
        |(name, x, outcome)| format!("[[test]]\nname = \"{name}\"\ninputs.x = {x}\n{outcome}\n");
    let tests = [
        ("values", "[[4, 9], [2, 0]]", "expect.y = [[2, 3.01], [1.414, 0]]"),
        (
            "many",
            "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1]",
            "expect.y = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0.9]\ntolerance = 0.1",
        ),
        ("shape", "[4]", "expect.y = [[2]]"),
        ("ragged", "[[4], [4]]", "expect.y = [[2], [2, 2]]"),
        ("name", "4", "expect.Y = 2"),
        ("refused", "-1", "expect.y = 1"),
        ("not refused", "1", "refuses = \"negative\""),
        ("otherwise refused", "-1", "refuses = \"overflow\""),
        ("passes", "2", "expect.y = 1.41"),
    ];
    folder.write("p.test.toml", tests.map(test).concat());
    let finished = folder.run("mnc test p.test.toml --target interp");
    insta::assert_snapshot!(finished.stdout, @r"
    FAIL  p.test.toml:1: values [interp]
          y: 2 of 4 differ
                     expected  found
            y[0, 1]  3.01      3
            y[1, 0]  1.414     1.41
    FAIL  p.test.toml:5: many [interp]
          y: 9 of 10 differ by more than 0.1
                  expected  found
            y[0]  0         1
            y[1]  0         1
            y[2]  0         1
            y[3]  0         1
            y[4]  0         1
            y[5]  0         1
            y[6]  0         1
            y[7]  0         1
            ...
    FAIL  p.test.toml:10: shape [interp]
          y: expected the shape [1x1], found [1]
    FAIL  p.test.toml:14: ragged [interp]
          y: 1 of 2 differs
                  expected  found
            y[1]  [2,2]     [2.0]
    FAIL  p.test.toml:18: name [interp]
          the program has no output named 'Y'; did you mean 'y'?
    FAIL  p.test.toml:22: refused [interp]
          sqrt cannot compute 'y': element 0 of 'x' is -100, which is negative
            --> p.mnd:4:28
             |
           4 | calc::lambda_flow f(x) { x sqrt y = } return y;
             |                            ^^^^
    FAIL  p.test.toml:26: not refused [interp]
          expected a refusal that says 'negative', but the run succeeded
    FAIL  p.test.toml:30: otherwise refused [interp]
          expected a refusal that says 'overflow', found: sqrt cannot compute 'y': element 0 of 'x' is -100, which is negative
            --> p.mnd:4:28
             |
           4 | calc::lambda_flow f(x) { x sqrt y = } return y;
             |                            ^^^^
    ok    p.test.toml:34: passes [interp]
    ");
    finished.fails(1, "8 of 9 tests failed");
}

#[test]
fn a_run_that_could_check_nothing_is_refused() {
    let folder = Folder::with_program(0, LAYER);
    folder.run("mnc test").fails(2, "found no file named NAME.test.toml");
    folder.run("mnc test p.mnd").fails(2, "cannot read p.test.toml");
    for (text, saying) in [
        ("", "p.test.toml:1: it has no [[test]]"),
        ("[[test]\n", "p.test.toml:1: "),
        ("version = 2", "only version 1"),
        ("\n[[test]]\nname = 'a'", "p.test.toml:2: a test needs `expect` or `refuses`"),
        ("[[test]]\nname = 'a'\nexpected.y = 1", "p.test.toml:3: unknown field `expected`"),
        ("[[test]]\nname = 'a'\nrefuses = ''", "some of the message's words"),
        ("[[test]]\nname = 'a'\nexpect.y = 1\ntolerance = inf", "`tolerance` is a number"),
        ("[[test]]\nname = 'a'\nexpect.y = [1, -inf]", "p.test.toml:1: no input or output can be"),
        ("[[test]]\nname = 'a'\nexpect.y = 1\ninputs.x.price = [inf]", "can be `inf`"),
        ("[[test]]\nname = 'a'\nexpect.y = 1\nflags = ['--nothing']", "the flags of the test 'a'"),
    ] {
        folder.write("p.test.toml", text);
        folder.run("mnc test").fails(2, saying);
    }
    folder.write("p.test.toml", PASSING);
    folder.run("mnc test --filter nothing").fails(2, "no test's name holds 'nothing'");
}

#[test]
fn a_refusal_is_known_by_its_cause_on_every_target() {
    let folder = Folder::with_program(
        0,
        "calc::lambda_flow f(x, w) { x w add sqrt y = } return y; # Never negative.",
    );
    let test = |w: &str| {
        format!(
            "[[test]]\nname = 'a'\ninputs = {{ x = [1, 2, 3], w = {w} }}\nrefuses = 'negative'\n"
        )
    };
    let everywhere = "mnc test --target interp,native,bark,hw --triple aarch64";
    folder.write("p.test.toml", test("[0, 0, -4]"));
    folder.run(everywhere).succeeds();
    for w in ["[1, 2]", "[0, 0, 0]"] {
        folder.write("p.test.toml", test(w));
        folder.run(everywhere).fails(1, "5 of 5 tests failed");
    }
    folder.write(
        "p.test.toml",
        "\nsource = '''\n\nmistake y =\n'''\n[[test]]\nname = 'a'\nrefuses = 'error'",
    );
    folder.run("mnc test").fails(1, "p.test.toml:4:1: error[E003]");
}

#[test]
fn a_mistake_in_a_test_is_not_the_refusal_that_it_expects() {
    let folder = Folder::with_program(0, "calc::lambda_flow f(price) { price sqrt y = } return y;");
    for (supply, saying) in [
        ("inputs.prise = -1", "no input named 'prise'"),
        ("files.price = 'price.csv'", "cannot read price.csv"),
        ("", "no value for the input 'price'"),
    ] {
        folder.write("p.test.toml", format!("[[test]]\nname = 'a'\nrefuses = 'price'\n{supply}"));
        let finished = folder.run("mnc test --target interp");
        assert!(finished.stdout.contains(saying), "{}", finished.stdout);
        finished.fails(1, "1 of 1 test failed");
    }
}
