//! No output replaces a source, and no artifact an input, under any spelling or link.

use std::fs;
use std::os::unix::fs::symlink;

use crate::folder::{Folder, repository};

const COPY: &str =
    "in::x = csv(\"x.csv\");\ncalc::lambda_flow f(x) { x 1 add y =; x 2 add z = } return y, z;\n";

fn with_outputs(outputs: &str) -> Folder {
    let folder = Folder::with_program(0, &format!("{COPY}{outputs}"));
    folder.write("x.csv", "1,2\n");
    folder
}

/// Ways to reach a file of the folder.
fn spellings(folder: &Folder, name: &str) -> [String; 6] {
    fs::create_dir_all(folder.path("sub")).unwrap();
    symlink(name, folder.path(&format!("soft_{name}.txt"))).unwrap();
    fs::hard_link(folder.path(name), folder.path(&format!("hard_{name}.txt"))).unwrap();
    [
        name.to_owned(),
        format!("./{name}"),
        format!("sub/../{name}"),
        folder.path(name).display().to_string(),
        format!("soft_{name}.txt"),
        format!("hard_{name}.txt"),
    ]
}

#[test]
fn no_output_replaces_the_source_or_the_executable() {
    let folder = with_outputs("out::y = csv(\"y.csv\");");
    let source = folder.read("p.mnd");
    folder.run("mnc build p.mnd").succeeds();
    for path in spellings(&folder, "p.mnd") {
        for run in ["mnc run p.mnd", "mnc run p.mnd --target interp", "./p"] {
            folder.run(&format!("{run} --out y={path}")).fails(2, "that is the source");
        }
        folder.run(&format!("mnc build p.mnd -o {path}")).fails(2, "that is the source");
    }
    assert_eq!(folder.read("p.mnd"), source);
    folder.run("./p --out y=p").fails(2, "that is the running program");
    folder.write("moved/other.mnd", &source);
    folder.run("./p --out y=moved/other.mnd").fails(2, "that is the source of a program");
}

#[test]
fn a_program_cannot_name_its_own_source() {
    let weights = repository("examples/weights/tiny.safetensors");
    for line in
        ["out::y = csv(\"./p.mnd\");".to_owned(), format!("tensor::pack({weights:?}, \"p.mnd\");")]
    {
        let folder = with_outputs(&line);
        let source = folder.read("p.mnd");
        for run in folder.run_everywhere("", "") {
            run.fails(1, "p.mnd: that is the source");
        }
        assert_eq!(folder.read("p.mnd"), source);
    }
}

#[test]
fn a_program_updates_its_own_state() {
    let folder = with_outputs("out::y = csv(\"x.csv\");");
    for run in folder.run_everywhere("", "") {
        run.succeeds();
    }
    assert_eq!(folder.read("x.csv"), "4,5\n");
}

#[test]
fn two_outputs_share_a_stream_but_no_file() {
    let folder = with_outputs("out::y = csv(\"y.csv\");\nout::z = csv(\"z.csv\");");
    for run in folder.run_everywhere("", "--out z=./y.csv") {
        run.fails(2, "out::y writes that file too");
    }
    symlink("y.csv", folder.path("z.csv")).unwrap();
    for run in folder.run_everywhere("", "") {
        run.fails(1, "out::y writes that file too");
    }
    assert!(!folder.path("y.csv").exists());
    let printed = folder.run("./p --out y=/dev/stdout --out z=/dev/stdout").succeeds();
    assert!(printed.contains("\n2,3\n") && printed.contains("\n3,4\n"), "{printed}");
}

#[test]
fn no_artifact_replaces_an_input() {
    let folder = with_outputs("");
    for path in spellings(&folder, "x.csv") {
        for kind in ["exe", "lib", "mlir", "bark"] {
            let build = format!("mnc build p.mnd --emit {kind} -o {path}");
            folder.run(&build).fails(2, "that is the input 'x'");
        }
    }
    folder.run("mnc build p.mnd --freeze x -o x.csv").fails(2, "that is the input 'x'");
    folder.write("given.csv", "3\n");
    folder.run("mnc build p.mnd --freeze x --in x=@given.csv -o given.csv").fails(2, "an input");
    assert_eq!([folder.read("x.csv"), folder.read("given.csv")], ["1,2\n", "3\n"]);
}

#[test]
fn no_artifact_replaces_a_file_that_a_program_reads_in_another_way() {
    let weights = fs::read(repository("examples/weights/tiny.safetensors")).unwrap();
    for (line, file) in [
        ("frame::t = jsonl(\"rows.jsonl\");", "rows.jsonl"),
        ("frame::t = images(\"pictures/*.png\");", "pictures/a.png"),
        ("in::words = tokens(\"a.txt\", \"words.mnv\");", "words.mnv"),
        ("tensor::pack(\"shards\", \"packed\");", "shards/a.safetensors"),
    ] {
        let folder = with_outputs(line);
        folder.write(file, &weights);
        folder.run(&format!("mnc build p.mnd -o {file}")).fails(2, &format!("{file}: that is"));
        assert!(fs::read(folder.path(file)).unwrap() == weights, "{file}");
    }
}
