//! What the cases cannot show, since they run with `--json`: written files, notes and flags.

use std::fs;

use crate::folder::{Finished, Folder};

const TARGETS: [&str; 3] = ["interp", "native", "exe"];
const COPY: &str = "calc::lambda_flow f(x) { x 1 mul y = } return y;\n";
const DOCUMENTS: &str = r#"{"n": 3, "x": 2.5, "s": "a,b"} {"x": -0.07, "s": "=1+1"}"#;

fn rewrite(folder: &Folder, places: u32, text: &str) {
    folder.write("p.mnd", Folder::with_program(places, text).read("p.mnd"));
}

/// The reply's `outputs` for a program that gives one source back.
fn read_back(folder: &Folder, places: u32, source: &str) -> String {
    rewrite(folder, places, &format!("in::x = {source};\n{COPY}"));
    let reply = folder.run_on("interp", "", "--json").succeeds();
    reply[r#"{"outputs":{"y":"#.len()..reply.find('}').unwrap()].to_owned()
}

#[track_caller]
fn assert_says(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.contains(line), "no {line:?} in:\n{text}"));
}

fn safetensors(shape: &str, floats: &[f32]) -> Vec<u8> {
    let end = 4 * floats.len();
    let header = format!(r#"{{"w":{{"dtype":"F32","shape":{shape},"data_offsets":[0,{end}]}}}}"#);
    let start = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    start.into_iter().chain(floats.iter().flat_map(|float| float.to_le_bytes())).collect()
}

#[test]
fn every_target_writes_the_same_files_and_they_read_back() {
    let program = format!(
        r#"in::x = [[72, 105], [-3, 300]];
        in::bytes = [72, 105, 255];
        in::pixels = [[72, 105], [0, 255]];
        in::ids = tokens("doc.txt", "v.mnv");
        frame::t = jsonl("docs.jsonl");
        {COPY}
        out::y = csv("y.npy");
        out::pixels = image("y.png");
        out::y = dqt("y.dqt", "a.y");
        out::bytes = dqt("y.dqt", "a.bytes");
        out::bytes = text("y.txt");
        out::ids = tokens("words.txt");
        out::t = csv("t.csv");
        out::t = jsonl("t.jsonl");
        out::t = parquet("t.parquet");"#
    );
    let runs = TARGETS.map(|target| {
        let folder = Folder::with_program(2, &program);
        folder.write("doc.txt", "to be\tor not\r\nto be");
        folder.write("docs.jsonl", DOCUMENTS);
        (folder.run_on(target, "", "").succeeds(), folder)
    });
    let (printed, folder) = &runs[0];
    for (other_printed, other) in &runs[1..] {
        assert_eq!(printed, other_printed);
        for name in "y.npy y.png y.dqt y.txt v.mnv words.txt t.csv t.jsonl t.parquet".split(' ') {
            let [one, other] = [folder, other].map(|folder| fs::read(folder.path(name)).unwrap());
            assert_eq!(one, other, "{name}");
        }
    }
    assert_says(
        printed,
        &[
            "note: in 'ids': created the vocabulary v.mnv, of 4 word(s)",
            "note: dqt 'y.dqt': 2 tensor(s)",
        ],
    );
    assert_eq!(fs::read(folder.path("y.txt")).unwrap(), b"Hi\xFF");
    assert_eq!(folder.read("words.txt"), "to be or not to be\n");
    assert_eq!(folder.read("t.csv"), "n,x,s\n3,2.50,\"a,b\"\n,-0.07,'=1+1\n");
    assert_eq!(
        folder.read("t.jsonl"),
        "{\"n\":3,\"x\":2.50,\"s\":\"a,b\"}\n{\"x\":-0.07,\"s\":\"=1+1\"}\n"
    );
    assert_eq!(read_back(folder, 2, r#"csv("y.npy")"#), "[[0.72,1.05],[-0.03,3.00]]");
    assert_eq!(read_back(folder, 0, r#"image("y.png")"#), "[[72,105],[0,255]]");
    assert_eq!(read_back(folder, 1, r#"dqt("y.dqt", "a.y")"#), "[[0.7,1.0],[0.0,3.0]]");
    assert_says(&folder.run("mnc inspect y.dqt").succeeds(), &["a.bytes", "a.y", "[2x2]"]);
    assert_says(&folder.run("mnc inspect v.mnv").succeeds(), &["4 word(s)", "'not'"]);
}

#[test]
fn a_frozen_mask_still_lets_absent_cells_through() {
    let program = r#"frame::t = jsonl("docs.jsonl"); frame::u = t cols("n");
        in::x = t cols("n"); in::m = u.present;
        calc::lambda_flow f(x, m) { x m add y = } return y;"#;
    let folder = Folder::with_program(0, program);
    folder.write("docs.jsonl", DOCUMENTS);
    for frozen in ["--freeze x", "--freeze m"] {
        assert_says(&folder.run_on("exe", frozen, "").succeeds(), &["y : [2x1] = [4, 0]"]);
    }
}

#[test]
fn a_value_that_is_no_byte_is_not_written_as_one() {
    for (value, format, path) in [("[72, 300]", "text", "x.txt"), ("[[7, -1]]", "image", "x.png")] {
        let program = format!("in::x = {value}; out::x = {format}(\"{path}\");");
        let folder = Folder::with_program(0, &program);
        folder.run_on("interp", "", "").fails(1, "at element 1 is outside 0..255");
        assert!(!folder.path(path).exists());
    }
}

#[test]
fn flags_replace_files_in_their_declared_format() {
    let sources = r#"in::x = csv("gone.csv", "b"); frame::t = jsonl(); in::n = t.shape;"#;
    let outputs = r#"out::y = csv("y.csv"); out::n = csv("n.csv");"#;
    let folder = Folder::with_program(0, &format!("{sources}\n{COPY}{outputs}"));
    folder.write("other.csv", "a;b\n1;2\n3;4000\n");
    folder.write("docs.jsonl", DOCUMENTS);
    for finished in folder.run_everywhere("", "--in x=@other.csv --in t=@docs.jsonl --out y=y.npy")
    {
        assert_says(&finished.succeeds(), &["y : [2x1] = [2, 1000]", "1 value(s) clamped"]);
    }
    assert_eq!(folder.read("n.csv"), "2,3\n");
    assert!(!folder.path("y.csv").exists());
    folder.run("./p --in x=1").fails(1, "frame::t: no documents");
    rewrite(&folder, 0, COPY);
    for finished in folder.run_everywhere("", "--in x=@y.npy") {
        assert_says(&finished.succeeds(), &["y : [2x1] = [2, 1000]"]);
    }
}

#[test]
fn an_executable_holds_only_the_formats_that_its_program_names() {
    let marks =
        [("csv", "never closed"), ("parquet", "not a Parquet file"), ("image", "16 bits a sample")];
    for (format, _) in marks {
        let folder = Folder::with_program(0, &format!("in::x = {format}();\n{COPY}"));
        folder.run("mnc build p.mnd -o p").succeeds();
        let executable = fs::read(folder.path("p")).unwrap();
        let text = String::from_utf8_lossy(&executable);
        for (other, mark) in marks {
            assert_eq!(text.contains(mark), other == format || other == "csv", "{format}: {mark}");
        }
    }
}

/// A limit on file size stops a write part of the way: by a signal, or by an error if that is ignored.
#[test]
fn a_killed_or_failed_write_leaves_the_earlier_file() {
    let floats = Vec::from_iter((0..20_000).map(|at| (at * 7919 % 2000) as f32));
    let recipe = r#"{"recipe": 1, "source": {"safetensors": "w", "dtype": "F32"}, "bound": 9999,
        "logical_width": 32, "tensors": {"w": {"scale": 0, "shape": [200, 100]}}}"#;
    for statement in [
        r#"in::x = safetensors("w", "w"); out::x = csv("old");"#,
        r#"in::x = safetensors("w", "w"); out::x = dqt("old", "x");"#,
        r#"tensor::ingestion("w", "old", format="dqt");"#,
        r#"tensor::quantize("recipe.json", "old");"#,
        r#"tensor::pack("w", "old");"#,
    ] {
        let folder = Folder::with_program(0, statement);
        folder.write("w", safetensors("[200,100]", &floats));
        folder.write("recipe.json", recipe);
        folder.write("old", "earlier");
        for (signal, status) in [("default", None), ("ignore", Some(1))] {
            let limited = format!("env --{signal}-signal=XFSZ prlimit --core=0 --fsize=4096");
            let finished = folder.run(&format!("{limited} mnc run p.mnd --target interp"));
            assert_eq!(finished.status, status, "{statement} {finished:?}");
            assert_eq!(folder.read("old"), "earlier", "{statement}");
        }
    }
}

#[test]
fn a_claim_of_enormous_size_is_refused_in_little_memory() {
    let sources = r#"in::x = csv(); in::w = safetensors("w", "w"); out::x = csv("x.csv");"#;
    let folder = Folder::with_program(0, &format!("{sources} out::w = csv(\"w.csv\");"));
    folder.run("mnc build p.mnd -o p").succeeds();
    let header = "{'descr': '<i4', 'fortran_order': False, 'shape': (40000, 50000), }\n";
    let length = (header.len() as u16).to_le_bytes();
    folder.write("x.npy", [b"\x93NUMPY\x01\0", &length[..], header.as_bytes()].concat());
    folder.write("shape", safetensors("[40000,50000]", &[1.0]));
    folder.write("header", [&(1_u64 << 40).to_le_bytes()[..], b"{}"].concat());
    for flags in ["x=@x.npy --in w=1", "x=1 --in w=@shape", "x=1 --in w=@header"] {
        let refusal =
            folder.run(&format!("prlimit --as=50000000 ./p --in {flags}")).fails(1, "in '");
        assert!(!refusal.contains("memory"), "{refusal}");
    }
}

#[test]
fn a_damaged_or_foreign_dqt_is_refused_by_run_and_inspect() {
    let folder = Folder::with_program(0, r#"in::x = [1, 2, 3]; out::x = dqt("x.dqt", "x");"#);
    folder.run_on("interp", "", "").succeeds();
    let mut bytes = fs::read(folder.path("x.dqt")).unwrap();
    bytes[20] ^= 1;
    rewrite(&folder, 0, &format!("in::x = dqt(\"x.dqt\", \"x\");\n{COPY}"));
    for (content, check) in [(&bytes[..], "DQT_E05"), (&[7; 100], "DQT_E01")] {
        folder.write("x.dqt", content);
        let runs = folder.run_everywhere("", "").into_iter();
        for finished in runs.chain([folder.run("mnc inspect x.dqt")]) {
            assert_says(&finished.fails(1, "E026"), &[check]);
        }
    }
}

#[test]
fn a_program_packs_weights_and_then_multiplies_by_them() {
    let program = r#"tensor::profile("raw");
        tensor::pack("raw", "small", transpose=1);
        in::w = packed("small", "w");
        in::x = [[100, 200]];
        calc::lambda_flow f(x, w) { x w packed_matmul y = } return y;"#;
    for target in TARGETS {
        let folder = Folder::with_program(2, program);
        folder.write("raw", safetensors("[2,3]", &[0.5, -1.25, 2.0, 0.75, 3.5, -0.125]));
        let printed = folder.run_on(target, "", "").succeeds();
        assert_says(&printed, &["y : [1x3] = [200, 575, 175]", "recommend", "tensors: packed 1"]);
    }
}

#[test]
fn a_progress_bar_is_drawn_only_on_a_terminal() {
    let folder = Folder::with_program(0, r#"tensor::ingestion("raw", "whole");"#);
    folder.write("raw", safetensors("[2]", &[0.5, 2.0]));
    folder.run("mnc build p.mnd -o p").succeeds();
    assert_eq!(folder.run("./p").stderr, "");
    let mut on_terminal = folder.command("script --quiet --return --command ./p /dev/null");
    assert_says(&Finished::of(on_terminal.env("TERM", "xterm")).succeeds(), &["%"]);
}

#[test]
fn profiles_print_as_text_or_as_json_that_a_frame_reads() {
    let program = r#"in::a = {order: 3, is_identity: true} synth;
        in::b = [[2, 1], [1, 2]];
        in::x = b.linear_algebra.determinant;
        profile::a; profile::b;
        frame::t = profiles() cols("basic_id.name", "linear_algebra.trace");
        out::t = csv("t.csv");"#;
    let traces = "basic_id.name,linear_algebra.trace\na,3\nb,4\n";
    let folder = Folder::with_program(0, &format!("{program}\n{COPY}"));
    for finished in folder.run_everywhere("", "") {
        let lines = ["Matrix Profile: a", "Matrix Profile: b", "y : scalar = 3"];
        assert_says(&finished.succeeds(), &lines);
    }
    assert_eq!(folder.read("t.csv"), traces);
    let printed = folder.run("./p --profile-json").succeeds();
    for (line, name) in printed.lines().zip(["1.json", "2.json"]) {
        assert!(line.starts_with(r#"{"quant_mode":"wrap","ok":true,"#), "{line}");
        folder.write(name, line);
    }
    let saved = r#"frame::t = profiles("*.json") cols("basic_id.name", "linear_algebra.trace");"#;
    rewrite(&folder, 0, &format!("{saved} out::t = csv(\"saved.csv\");"));
    folder.run_on("exe", "", "").succeeds();
    assert_eq!(folder.read("saved.csv"), traces);
}
