//! The files of `tests/passes`, whose `RUN:` lines are shell commands as in LLVM's own tests.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use mnc_ops::{Family, Holds, Key, OpKind};

use crate::folder::{Finished, Folder, check_all, files_in};

fn shell(line: &str, folder: &Folder) -> Finished {
    let ours = Path::new(env!("CARGO_BIN_EXE_mnc-opt")).parent().unwrap().display();
    let llvm =
        env::var("MLIR_SYS_220_PREFIX").map(|prefix| format!("{prefix}/bin")).unwrap_or_default();
    let mut command = Command::new("bash");
    command.args(["-e", "-o", "pipefail", "-c", line]).current_dir(folder.path(""));
    Finished::of(command.env("PATH", format!("{ours}:{llvm}:{}", env::var("PATH").unwrap())))
}

#[test]
fn every_run_line_succeeds() {
    check_all(&files_in("tests/passes", "mlir"), |path| {
        let text = fs::read_to_string(path).unwrap();
        let lines: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("// RUN: ")).collect();
        assert!(!lines.is_empty(), "{} runs nothing", path.display());
        let script = lines.join("\n").replace("%s", &format!("'{}'", path.display()));
        let finished = shell(&script, &Folder::new());
        (finished.status != Some(0)).then(|| format!("{}:\n{}", path.display(), finished.stderr))
    });
}

#[test]
fn every_op_of_the_language_round_trips_with_its_parameters() {
    let field = |key: Key| match key.holds() {
        Holds::List | Holds::Sizes => format!("{} = array<i32: 0>", key.name()),
        Holds::Word(words) => format!("{} = {:?}", key.name(), words[1]),
        _ => format!("{} = 1 : i64", key.name()),
    };
    let line = |kind: &OpKind| {
        let [operands, types] =
            ["%0", "tensor<*xi32>"].map(|text| vec![text; kind.arity()].join(", "));
        let keys = Vec::from_iter(kind.keys().map(field));
        let fields =
            if keys.is_empty() { String::new() } else { format!(" <{{{}}}>", keys.join(", ")) };
        format!("\"maned.{}\"({operands}){fields} : ({types}) -> tensor<*xi32>\n", kind.name())
    };
    let folder = Folder::new();
    // The parts of a loop are valid only together, as the examples have them.
    let kinds = || OpKind::ALL.iter().filter(|kind| !matches!(kind.family(), Family::Loop(_)));
    let ops: String = kinds().map(line).collect();
    folder.write("ops.mlir", format!("module {{ maned.flow @f attributes {{quantres = 0}} {{\n%0 = maned.parameter \"x\" : tensor<*xi32>\n{ops}maned.return []\n}} }}"));
    let printed =
        shell("mnc-opt ops.mlir | tee once.mlir; mnc-opt once.mlir | cmp - once.mlir", &folder)
            .succeeds();
    for (kind, line) in kinds().zip(printed.lines().skip(3)) {
        assert!(line.contains(&format!("= maned.{} %0", kind.name())), "{line}");
        assert!(kind.keys().all(|key| line.contains(&field(key))), "{line}");
    }
}

#[test]
fn emitted_mlir_round_trips() {
    for example in files_in("examples", "mnd") {
        let script = format!(
            "mnc build '{}' --emit mlir -o a.mlir; mnc-opt a.mlir | cmp - a.mlir",
            example.display()
        );
        shell(&script, &Folder::new()).succeeds();
    }
}

#[test]
fn deep_nesting_is_refused_and_brackets_in_text_do_not_count() {
    let folder = Folder::new();
    folder.write("deep.mlir", "module {\n".repeat(20_000));
    shell("mnc-opt deep.mlir", &folder).fails(1, "deep.mlir:513: more than 512 brackets");
    shell("mnc-opt < deep.mlir", &folder).fails(1, "<stdin>:513:");
    let brackets = "[".repeat(600);
    folder.write(
        "text.mlir",
        format!("module attributes {{a.b = \"\\\"{brackets}\"}} {{}} // {brackets}"),
    );
    assert!(shell("mnc-opt < text.mlir", &folder).succeeds().contains(&brackets));
}
