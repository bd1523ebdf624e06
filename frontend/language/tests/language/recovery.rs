//! Each mistake draws one error, and hides none of the others.

use crate::{beside_flow, flow, snapshot};

#[test]
fn several_mistakes() {
    let source = r#"in::weights = [[1, 2], [3 4]];
in::bias = csv("bias.csv";
mnd::quantmn=3;
calc::lambda_flow layer(x) {
    x weights matmul product
    product bias add shifted =
    shifted {axis: 1 tensor_sum total =
    total * 2 doubled =
    doubled 0.5 mul halved =
    halved rleu result =
} return result;
calc::lambda_flow broken(a b) {
    @clock(1):
    a b add sum =
} return sum;
@unroll(2)
calc::lambda_flow halve(n) { n 2 div halve m = } return m;
out::sum = csv("sum.csv");
out::reslt = csv("result.csv");"#;
    let codes = "EPARSE EPARSE E007 EPARSE EPARSE EPARSE E023 E003 EPARSE EPARSE";
    snapshot("several_mistakes", &[(source.to_owned(), codes)]);
}

#[test]
fn one_mistake_is_one_error() {
    let output = "\nout::y = csv(\"y.csv\");";
    let sources = [
        "calc::lambda_flow f(a) {\n    @clock(1):\n    a y =\nreturn y;".to_owned() + output,
        "calc::lambda_flow f(a)\n    a y =\n} return y;".to_owned() + output,
        "calc::lambda_flow f(a {\n    a y =\n} return y;".to_owned() + output,
        "calc::lambda_flow f(a) {\n    a y =\n} return y z;".to_owned() + output,
        "calc::lambda_flow f(a) {\n    a y =\n} return".to_owned(),
        flow("in::b a add y =") + output,
        flow("(a 1 add) relu y =") + output,
        flow("a ] y =") + output,
        flow("@clock(one):\na y =") + output,
        flow("repeat(2):\n    a y = end") + output,
        beside_flow("inn::a = 3;"),
        beside_flow("@unroll(2)\ncalc:lambda_flow g(b) {\n    b z =\n}\nreturn z;"),
        beside_flow("@autodiff\nin::a = 3;"),
        beside_flow("device::w {\n    host = \"local\"\n    port =\n}\nstatus::w;"),
    ];
    snapshot("one_mistake_is_one_error", &sources.map(|source| (source, "EPARSE")));
}
