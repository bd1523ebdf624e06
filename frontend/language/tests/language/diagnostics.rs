//! One snapshot for each code. Each source in it draws that code and nothing else.

use mnc_graph::Failure;
use mnc_language::Script;

use crate::{beside_flow, check, codes, flow, snapshot};

macro_rules! draws {
    ($($test:ident $code:literal: [$($source:expr),+ $(,)?];)*) => {$(
        #[test]
        fn $test() {
            snapshot(stringify!($test), &[$((String::from($source), $code)),+]);
        }
    )*};
}

const PAIR: &str = "calc::lambda_flow pair(p) { p q = } return p, q;\n";
const DEVICE: &str = "device::rack-1 { host = \"local\"; }\n";

draws! {
    e001_duplicate_flow "E001": [beside_flow("calc::lambda_flow f(b) { } return b;")];
    e002_duplicate_target "E002": [flow("a y, y =")];
    e003_unknown_name "E003": [
        flow("a 2 mul doubled =\ndoubeld y ="),
        flow("a a matmull y ="),
        flow("a port::0 add y ="),
        beside_flow("absent memory::write"),
        beside_flow("frame::part = whole cols(\"a\");\nframe::whole = jsonl();"),
    ];
    e004_duplicate_parameter "E004": ["calc::lambda_flow f(a, a) { } return a;"];
    e005_unbound_return "E005": ["in::g = 1;\ncalc::lambda_flow f() { } return g;"];
    e006_index_or_property "E006": [flow("a[0] y ="), flow("a [1, 2] add y ="), flow("a.rank y =")];
    e007_unknown_directive "E007": [
        beside_flow("mnd::quantmaxx=1;"),
        beside_flow("mnd::backpropagation=true;"),
    ];
    e008_unknown_decorator "E008": [flow("@prefech\na y =")];
    e009_unknown_definition "E009": [
        "calc::lamda_flow f(a) {\n    a y =\n} return y;\nout::y = csv(\"y\");",
    ];
    e010_quantrange "E010": [beside_flow("mnd::quantrange=5;")];
    e011_legacy_quantization "E011": [
        beside_flow("mnd::quantres_grad=1;"),
        beside_flow("mnd::register_backward(a, b);"),
    ];
    e012_routing_policy "E012": [beside_flow("mnd::routing_policy {\n    a: 1\n}")];
    e013_symphony "E013": ["calc::lambda_symphony g(a) { a z = } return z;"];
    e014_calculator "E014": ["calc::lambda_calculator(channels=2) {\n}"];
    e015_backpropagation "E015": [flow("a mnd::backpropagation { lr: 1 } y =")];
    e016_directive_device "E016": [beside_flow("mnd::device::w { host = \"local\"; }")];
    e017_lambda "E017": [flow("a x => x y ="), flow("a lambda x => x end y =")];
    e019_repeat_without_count "E019": [
        flow("repeat(n):\n    a y =\nend"),
        flow("repeat:\n    a y =\nend"),
    ];
    e020_checkpoint "E020": [beside_flow("mnd::checkpoint_every=2;")];
    e021_algorithm "E021": ["calc::ml::kmean fit(X) {} return m;", "calc::ml fit(X) {} return m;"];
    e022_model_block "E022": [
        "calc::ml::kmeans fit(X) { k: [1, 2.0] } return m, n;",
        "calc::ml::svm fit(X, y) { features: 2, lr: rate } return m;",
        "calc::ml::knn fit(X, y) { k: 3; standardize: true } return m;",
        "calc::ml::knn fit(X, y) { k: 3 }",
    ];
    e023_decimal "E023": [
        beside_flow("in::a = 0.004;"),
        flow("[1, -0.001, 0.002] a add y ="),
        beside_flow("in::a = [30000000, 0.5];"),
        flow("a 2.0 mul y ="),
        flow("0.5 a swap scalar_mul y ="),
        flow("[1.5] a div y ="),
        flow("2 2.0 zeros a add y ="),
    ];
    e024_resolution "E024": [
        beside_flow("mnd::quantres=10;"),
        beside_flow("mnd::quantres=0; mnd::decimal_places=1.0;"),
    ];
    e025_squared_scale "E025": [flow("a a matmul transpose relu s =\ns s add sigmoid y =")];
    e028_export "E028": [
        beside_flow("out::y = dqt(\"w.dqt\", \"a b\");"),
        beside_flow("out::y = dqt(\"w.dqt\", \"y\");\nout::y = dqt(\"w.dqt\", \"y\");"),
    ];
    e029_string_operand "E029": [flow("a \"s\" add y =")];
    e031_vocabulary "E031": [beside_flow("out::y = tokens(\"y.txt\");")];
    e034_piece_limit "E034": [beside_flow("in::a = spm(\"a.txt\", \"sp.model\") {max: 1};")];
    e035_unknown_embedder "E035": [beside_flow(&format!("{DEVICE}in::a = embed(\"rack-2\", \"ids\");"))];
    e036_unknown_recipient "E036": ["tensor::provision(\"w\", \"m.dqt\");"];
    e101_unknown_key "E101": [
        flow("a {axs: 1} tensor_sum y ="),
        flow("a {min: 0} clip y ="),
        flow("a {axis: 1} relu tensor_sum y ="),
        flow("a a {stream: 7} random y ="),
        flow("a {rows: 2, dim0: 3} reshape y ="),
        flow("a {dim0: 2, dim2: 3} reshape y ="),
        beside_flow("in::a = csv(\"a.csv\") {max: 3};"),
        beside_flow("device::w { hots = \"local\"; }"),
        DEVICE.to_owned() + &flow("@device {targt: rack-1}\na y ="),
    ];
    e102_key_value "E102": [
        flow("a {axis: a} tensor_sum y ="),
        flow("a {axis: [0, 1]} tensor_sum y ="),
        flow("a {axis: 1.0} tensor_sum y ="),
        flow("a {index: 4294967297} slice y ="),
        flow("a {hi: 0.004} clip y ="),
        flow("a {kernel_size: 2, padding: 1} maxpool2d y ="),
        flow("a {axis: -1} tensor_sum y ="),
        flow("a {axis: -2} softmax y ="),
    ];
    e103_untaken_object "E103": [
        flow("a tensor_sum {axis: 1} y ="),
        flow("a {lo: 1} {hi: 2} clip y ="),
    ];
    e104_given_twice "E104": [
        beside_flow("device::w { host = \"local\"; port = 1; port = 2; }"),
        beside_flow("mnd::decimal_places=3;"),
        format!("@unroll(2) @unroll(3)\n{}", flow("a relu f y =")),
    ];
    e105_shared_path "E105": [
        beside_flow("in::a = 1;\nout::a = csv(\"r.csv\");\nout::y = csv(\"./r.csv\");"),
    ];
    elimit "ELIMIT": [
        format!("@unroll(256)\n{}", flow("a relu f a f add y =")),
    ];
    eparse_characters "EPARSE": [
        flow("a + 1 + 2 y ="),
        flow("a 1 - y ="),
        flow("a $ y ="),
        flow("a \u{a0} y ="),
        beside_flow("in::a = csv(\"a.csv);"),
    ];
    eparse_literals "EPARSE": [
        beside_flow("in::a = [[1, 2], [3]];"),
        beside_flow("in::a = [1, [2]];"),
        beside_flow("in::a = [1 2];"),
        beside_flow("in::a = [[1, 2],\n         [3, 4];"),
        beside_flow("in::a = ;"),
        beside_flow("in::a = 1 2 add;"),
        beside_flow("in::a = 2 zeros;"),
        beside_flow("in::a = 2 3 4 zeros;"),
    ];
    eparse_statements "EPARSE": [
        flow("a relu\na y ="),
        flow("a y = a z ="),
        flow("a 2 =\na y ="),
        flow("a add mul y ="),
        flow("a drop y ="),
        flow("a kestrel y ="),
        flow("a true add y ="),
        flow("a number =\nnumber y ="),
        flow("a f =\na y ="),
    ];
    eparse_repeat "EPARSE": [
        flow("repeat(257):\n    a y =\nend"),
        flow("repeat(2)\n    a y =\nend"),
        flow("repeat(2):\n    a y ="),
        flow("a y =\nend"),
        flow("repeat(2):\n    repeat(2):\n        a y =\n    end\nend"),
        flow("repeat(2):\n    @prefetch\n    a y =\nend"),
        beside_flow("repeat(2):\n    1 x =\nend"),
    ];
    eparse_decorators "EPARSE": [
        flow("@tile\na y ="),
        format!("@unroll\n{}", flow("a relu f y =")),
        flow("a y =\n@prefetch"),
        format!("@unroll(n: 2, 3)\n{}", flow("a relu f y =")),
    ];
    eparse_calls "EPARSE": [
        PAIR.to_owned() + &flow("a pair relu y ="),
        PAIR.to_owned() + "calc::lambda_flow f(a) { a {k: 1} pair y, z = } return y, z;",
        flow("a f y ="),
        format!("@unroll(0)\n{}", flow("a relu f y =")),
        "@unroll(2)\ncalc::lambda_flow f(a) { a f y, z = } return y, z;",
        "calc::lambda_flow g(a) { a f z = } return z;\n".to_owned() + &flow("a g y ="),
    ];
    eparse_items "EPARSE": [
        "in::a = 1;",
        beside_flow("mnd::quantmax=large;"),
        beside_flow("in::a = cvs(\"a.csv\");"),
        beside_flow("in::a = dqt(\"w.dqt\");"),
        beside_flow("in::a = tokens(\"a.txt\") {max: 0};"),
        beside_flow("out::y = parquet(\"y.parquet\");"),
        beside_flow("out::Y = csv(\"y.csv\");"),
        beside_flow("frame::t = jsonl();\nin::a = t.value;"),
        beside_flow("frame::t = jsonl();\nframe::u = t merge(\"id\");"),
        beside_flow("tensor::pack(\"a\", \"b\", width=8);"),
    ];
    refused_live_ops "-": [flow("a {order: 2} synth add y =")];
    refused_empty_clip "-": [
        flow("a {lo: 4, hi: 2} clip y ="),
        flow("a {lo: 5000000000, hi: 4000000000} clip drop a y ="),
    ];
    refused_empty_range "-": [beside_flow("mnd::quantmax=-5; mnd::quantmin=5;")];
    refused_unbound_carry "-": [flow("repeat(2):\n    a 1 add t =\n    t y =\nend")];
    refused_wiring "-": [
        "calc::lambda_flow f(z) { z y = } return y;\ncalc::lambda_flow g(y) { y z = } return z;",
        beside_flow("calc::lambda_flow g() { 1 y = } return y;"),
        "calc::lambda_flow h() { 1 r = } return r;\n".to_owned() + &flow("a h add y =") + "\nout::r = csv(\"r.csv\");",
    ];
    refused_devices "-": [
        beside_flow(&DEVICE.repeat(2)),
        beside_flow("device::w { host = \"127.0.0.1:1\"; port = 2; }"),
        DEVICE.to_owned() + &flow("@device(rack-2)\na y ="),
        format!("{DEVICE}@device(rack-1, rack-1)\n{}", flow("a y =")),
    ];
    w001_unused_parameter "W001": [flow("1 y =")];
    w002_rebinding "W002": [
        flow("a y =\ny relu y ="),
        flow("repeat(3):\n    a y =\n    a relu y =\nend"),
    ];
    w003_repeated_key "W003": [flow("a {axis: 0, axis: 1} tensor_sum y =")];
    w004_unused_binding "W004": [flow("a z =\na y =")];
    w006_redeclared_input "W006": [beside_flow("in::a = 1;\nin::a = 2;")];
    w007_device_on_helper "W007": [
        format!("{DEVICE}calc::lambda_flow h(p) @device(rack-1) {{ }} return p;\n{}",
        flow("a h y =")),
    ];
    w010_inert_statement "W010": [flow("a y =\nreturn(\"done\")"), flow("a y =\ny memory::write")];
    w011_registry_op "W011": [flow("a a s4_layer drop a y =")];
    w012_inert_decorator "W012": [
        flow("@tile {tile_m: 2}\na y ="),
        format!("@unroll(3)\n{}", flow("a relu y =")),
    ];
    w013_no_worker_op "W013": [
        DEVICE.to_owned() + &flow("a abs b =\n@device{target: rack-1}\nb profile_vector y ="),
    ];
    w014_vocabularies "W014": [
        beside_flow("in::a = tokens(\"a.txt\", \"v.mnv\");\nin::b = tokens(\"b.txt\");"),
    ];
    w102_stored_beside_real "W102": [flow("a {lo: -1, hi: 1.0} clip y =")];
    w103_discarded_value "W103": [flow("a 1 y ="), flow("a 3 4 zeros y =")];
    w106_mixed_scales "W106": [flow("a a matmul a add y ="), flow("a 0 > 0.5 maximum y =")];
    w107_misread_scale "W107": [flow("a a conv2d sigmoid y ="), flow("a a div exp y =")];
    wparse "WPARSE": [
        beside_flow("device::w { host = \"local\"; pass = \"hunter2\"; }"),
        "@unroll(3)\ncalc::lambda_flow f(w, h) { w w h matmul f v, y = } return v, y;",
        beside_flow("return(\"done\" 1 add)"),
    ];
}

#[test]
fn a_decorator_that_can_do_nothing_is_no_error() {
    for (items, expected) in [
        (flow("@unroll(2)\na y ="), "WPARSE"),
        (flow("@tile()\n@quantize {}\na y ="), "W012 W012"),
        (format!("@tile(2) @quantize(bits: 8)\n{}", flow("a y =")), "W012 W012"),
        (format!("@unroll\n{}", flow("a y =")), "W012"),
    ] {
        assert_eq!(codes(&check(&items)).join(" "), expected, "{items}");
    }
}

#[test]
fn qualified_names() {
    assert_eq!(codes(&check(&flow("a memory::add =\nmemory::add y ="))), ["EPARSE"]);
    assert_eq!(codes(&check(&flow("memory::W a y ="))), ["E003"]);
    assert_eq!(codes(&check(&flow("a y =\ny memory::W memory::write"))), ["W010"]);
}

#[test]
fn refused_registry_ops() {
    snapshot(
        "refused_registry_ops",
        &[(flow("a a s4_layer y ="), "W011 -"), (flow("a inverse y ="), "W011 -")],
    );
}

#[test]
fn the_header_is_complete_and_first() {
    let first_line = |source: &str| {
        let script = Script::check("test.mnd", &beside_flow(source));
        script.render(false).lines().next().map(str::to_owned)
    };
    assert_eq!(
        first_line("mnd::quantmax=1;").as_deref(),
        Some("test.mnd:1:1: error[EPARSE]: the header does not set quantmin, quantres")
    );
    assert_eq!(
        first_line(&format!("in::a = 1;\n{}", crate::HEADER)).as_deref(),
        Some("test.mnd:1:1: error[EPARSE]: a program starts with its mnd:: directives")
    );
    assert_eq!(first_line(&format!("\u{feff}# größe\r\n{}", crate::HEADER)), None);
}

#[test]
fn errors_refuse_compilation_with_their_count() {
    let failure = check(&flow("a b c add add y =")).compile(None);
    assert_eq!(failure, Err(Failure::Refused("test.mnd has 2 errors".to_owned())));
}

#[test]
fn dropped_code_cannot_fail() {
    let script = check(&flow("a a mul exp a inverse a ml_predict drop drop a y ="));
    assert_eq!(codes(&script), ["W011"]);
    assert_eq!(script.compile(None).unwrap().flows[0].nodes.len(), 1);
}

#[test]
fn no_message_shows_a_secret() {
    for items in [
        "device::w { pass = \"hunter2\"; pass = hunter2; token = 'hunter2' }",
        "device::w { pass = \"hunter2; }",
        "device::w { pass = hunter2 hunter2 }",
        "device::w { pass = $hunter2#hunter2\n}",
        "device::w { pass hunter2 }",
        "device::w { pass: \"hunter2\" }",
        "device::w { pass =\n\"hunter2\" $ }",
        "device::w { host = \"local; pass = \"hunter2\" }",
        "device::w { port = 1; port = 2 } # pass = hunter2",
        "mnd::device::w { password = \"hunter2\" }",
        "device::w { host = \"local\"; pwd = \"hunter2\" }",
        "devise::w { token = hunter2 }",
    ] {
        let messages = check(&beside_flow(items)).render(false);
        assert!(messages.contains("***") && !messages.contains("hunter"), "{items}\n{messages}");
    }
    let program = crate::compile(&beside_flow(
        "device::w { host = \"local\"; user = u; pass = \"hunter2\" }",
    ));
    assert!(!format!("{program:?}").contains("hunter"));
}

#[test]
fn excerpts_are_short_and_hold_no_control_characters() {
    let padding = "1 add ".repeat(5000);
    let messages =
        check(&flow(&format!("a {padding}'\u{1b}[2J\u{202e}é' {padding}add y ="))).render(false);
    assert!(messages.starts_with("test.mnd:3:30007: error[E029]"), "{messages}");
    assert!(messages.len() < 1000 && !messages.contains(['\u{1b}', '\u{202e}']), "{messages}");
}

#[test]
fn colour_is_only_added_on_request() {
    let script = check(&flow("1 y ="));
    assert!(script.render(true).contains('\u{1b}') && !script.render(false).contains('\u{1b}'));
}
