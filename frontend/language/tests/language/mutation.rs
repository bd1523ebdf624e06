//! Damaged programs draw diagnostics or compile to sound graphs. They never panic.

use mnc_graph::{Failure, NodeKind};
use mnc_language::Script;

const CORE: &str = r#"mnd::quantmax=1.5; mnd::quantmin=-100; mnd::quantres=2; # größe
in::w = [[1, 2],
         [3, 4]];
in::r = 2 2 random; in::x = csv("x.csv", 'a,b');
calc::lambda_flow pair(p, q) { p q add s =; p q sub d = } return s, d;
@unroll(3)
calc::lambda_flow grow(h) { w h matmul grow o = } return o;
calc::lambda_flow main(x) @autodiff() {
    @clock(1):
    @tile {m: (1, 2)}
    x r pair u, v =
    repeat(4):
        v u =
        u v w -rot add grow swap drop v =
    end
    v {axis: 1} tensor_sum 0 >= y oc::tensor =
    return("done")
} return y,
  u;
calc::lambda_flow last(y) { y {lo: 0, hi: 9} clip memory::z =; memory::z z = } return z;
out::z = csv("z.csv");
"end" s =; z last t =; return(s); return(t y add)
"#;

const OTHER_ITEMS: &str = r#"mnd::quantmax=9; mnd::quantmin=0; mnd::decimal_places=0;
device::rack-1 { host = "local"; port = 4780; pass = "é"; user = env("U") }
status::rack-1; tensor::pack("a", "b", bits=auto);
frame::t = jsonl(); frame::u = t t merge("id") filter("v", "gt", 1.5);
in::X = u.values; in::y = t cols("v"); in::ids = tokens("d.txt") {max: 9};
in::s = {order: 2, eigenvalues: [1, 2]} synth;
calc::ml::svm fit(X, y) @device(rack-1) { features: 2, lr: [1, 2] } return m, n;
calc::lambda_flow use(m) { @device{target: rack-1} m X ml_predict p = } return p;
X[0][1:] X.rank add top =
profile::p; out::p = dqt("p.dqt", "p"); out::u = jsonl("u.jsonl");
"#;

const ADDITIONS: &str = r#"mnd::quantmax=9; mnd::quantmin=-9; mnd::quantres=2;
use std::nn; use std::linalg
const::m = dqt("m.dqt"); const::b: [1, 2] = [[0.5, -1]]; const::r = 1 2 1.5 full;
in::x: [?, 2] in -1..1.0 = csv();
calc::lambda_flow block(p, {layer, last: 0, then: relu6, hi?, by: [last, 0.5]}) {
    p layer.q.0."a-b" b dense {axes: [1, last]} permute then {hi: hi} clip by add t =
} return t;
calc::lambda_flow main(x: [1, ?], k: scalar in 0..3, {step: 0.25}) {
    x {layer: m.layer.0} block {layer: m.layer.1, then: tanh, hi: step} block r add y =
    y norm k mul z =
} return y, z;
calc::lambda_flow after(z in 0..900) { z z distance 0.5 add d = } return d;
return(m.w {layer: m} block)
"#;

fn exercise(source: &str) {
    let script = Script::check("test.mnd", source);
    assert_eq!(script.render(false).is_empty(), script.diagnostics().is_empty());
    assert!(!script.render(false).contains("something else"), "{}", script.render(false));
    match script.compile(None) {
        Ok(program) => {
            for (position, node) in
                program.flows.iter().flat_map(|flow| flow.nodes.iter().enumerate())
            {
                if let NodeKind::Apply { op, operands } = &node.kind {
                    assert_eq!(operands.len(), op.kind.arity());
                    assert!(operands.iter().all(|&operand| operand < position));
                }
            }
        }
        Err(failure) => assert!(matches!(failure, Failure::Refused(_)) && script.has_errors()),
    }
}

fn exercise_or_show(source: &str) {
    assert!(std::panic::catch_unwind(|| exercise(source)).is_ok(), "on this source:\n{source}");
}

#[test]
fn every_truncation() {
    for source in [CORE, OTHER_ITEMS, ADDITIONS] {
        let whole = Script::check("test.mnd", source);
        assert!(!whole.has_errors(), "{}", whole.render(false));
        source.char_indices().for_each(|(end, _)| exercise_or_show(&source[..end]));
    }
}

#[test]
fn random_edits() {
    let split = |source: &'static str| -> Vec<&str> {
        source.split_inclusive(|character: char| !character.is_ascii_alphanumeric()).collect()
    };
    let originals = [split(CORE), split(OTHER_ITEMS), split(ADDITIONS)];
    let mut spares = originals.concat();
    spares.extend([
        "\0", "\r", "\u{feff}", "😀", "=>", "\"", "#", "-", "{", "}", "[", "]", "(", ")", "::",
        "\n",
    ]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut pieces = originals[random.usize(..originals.len())].clone();
        for _ in 0..random.usize(1..5) {
            let (at, spare) = (random.usize(..pieces.len()), spares[random.usize(..spares.len())]);
            match random.u8(..3) {
                0 => drop(pieces.remove(at)),
                1 => pieces.insert(at, spare),
                _ => pieces[at] = spare,
            }
        }
        exercise_or_show(&pieces.concat());
    }
}
